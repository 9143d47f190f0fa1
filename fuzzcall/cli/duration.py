"""Lengths of time on the command line."""

import re

from fuzzcall.values.errors import FuzzcallError

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(text: str, flag: str = "--time") -> float:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([smhd]?)", text.strip().lower())
    if not found or not float(found[1]):
        raise FuzzcallError(f"{flag} {text}: not a length of time. Write it as 90s, 5m or 8h.")
    return float(found[1]) * _UNITS[found[2]]
