"""What someone may have meant by a word that a model lacks."""

import difflib
import re
from collections.abc import Mapping, Sequence

SUGGEST_AMONG = 100_000
MARKS = re.compile(r"^.*/(?=.)|(?<=.)[_|][A-Z]+$")


def bare(key: str) -> str:
    """A key without the prefix of /c/en/cup, or the part of speech of cup_NOUN or cup|NOUN."""
    return MARKS.sub("", key)


def hint(word: str, words: Sequence[str], index: Mapping[str, int]) -> str:
    """The end of an error message, with up to three spellings."""
    joined = "_".join(word.split())
    cased = [form for w in (word, joined) for form in (w, w.lower(), w.title(), w.upper())]
    folded = joined.lower()
    alike = [other for other in words[:SUGGEST_AMONG] if abs(len(other) - len(word)) < 3]
    close = [form for form in (*cased, bare(word)) if form in index]
    close += [key for key in words if folded in key.lower() and bare(key).lower() == folded]
    close += difflib.get_close_matches(word, alike)
    if not close:
        return "try a more frequent word"
    return f"did you mean {' or '.join(map(repr, list(dict.fromkeys(close))[:3]))}?"
