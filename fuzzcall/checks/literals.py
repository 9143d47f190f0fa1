"""What an unquoted value can stand for."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any


def literals_of(text: str) -> list[Any]:
    """The text read as JSON and as Python. Quotes around a string are part of it, so that is no reading."""
    values = []
    for read in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")
            json.dumps(value := read(text.strip()), allow_nan=False)
            values.append(value)
    return [value for value in values if not isinstance(value, str)]
