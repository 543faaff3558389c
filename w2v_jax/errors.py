"""The one exception that stands for a user's mistake."""

from collections.abc import Sequence


class UserError(ValueError):
    """Input that cannot be used. The message is one line: the cause, then the remedy."""


def listing(names: Sequence[str], most: int = 8) -> str:
    """The first few names in quotes, for a message."""
    shown = [f"{name!r:.40}" for name in names[:most]] + ["..."] * (len(names) > most)
    return ", ".join(shown) or "none"
