"""Lengths of time on the command line."""

import re

from fuzzcall.values.errors import FuzzcallError

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*([smhd]|$)\s*"


def parse_seconds(text: str, flag: str = "--time") -> float:
    text = text.strip().lower()
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    if not (seconds := sum(float(number) * _UNITS[unit] for number, unit in parts)):
        raise FuzzcallError(f"{flag} {text}: not a length of time. Write it like 90s, 10m or 8h.")
    return seconds
