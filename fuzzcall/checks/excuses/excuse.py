"""An excuse: the class that a verdict gets in place of a failing one, and why."""

from typing import NamedTuple

from fuzzcall.values.verdict import Class


class Excuse(NamedTuple):
    class_: Class
    reason: str
