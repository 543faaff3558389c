"""The bundled State of the Union addresses, all of them or those of some years."""

import json
import lzma
import re
from pathlib import Path

from w2v_jax.errors import UserError

DEMO = Path(__file__).parent / "bundled" / "demo.txt.xz"
LINES_BY_YEAR = DEMO.with_name("demo-years.json")


def period(years: str) -> bytes:
    """The text of "1790-1900", both years included; or of "1900", "1900-" or "-1900"."""
    counts = {int(year): count for year, count in json.loads(LINES_BY_YEAR.read_bytes()).items()}
    if match := re.fullmatch(r"(\d{4})?(?:([-–])(\d{4})?)?", years):
        since, dash, until = match.groups()
        first = int(since or 0)
        last = int(until or 9999) if dash else first
        start = sum(count for year, count in counts.items() if year < first)
        stop = sum(count for year, count in counts.items() if year <= last)
        if start < stop:
            return b"".join(lzma.decompress(DEMO.read_bytes()).splitlines(True)[start:stop])
    raise UserError(
        f"the demo corpus has no address in {years!r}; give years from {min(counts)} to "
        f"{max(counts)}, as in demo:1790-1900"
    )
