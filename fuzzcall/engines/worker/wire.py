"""Messages between fuzzcall and a worker.

marshal carries lone surrogates, NaN and huge integers, which JSON does not, and unlike pickle it never
imports an engine's classes. Its version 4 is the same for plain data in every Python 3 that we run on.
"""

import json
import marshal
from multiprocessing.connection import Connection
from typing import Any


def send(connection: Connection, message: dict[str, Any]) -> None:
    connection.send_bytes(marshal.dumps(message, 4))


def receive(connection: Connection) -> dict[str, Any]:
    message: dict[str, Any] = marshal.loads(connection.recv_bytes())
    return message


def plain(value: Any) -> Any:
    """The value with subclasses of str, int and dict, such as enums, written as a server would send them."""
    try:
        marshal.dumps(value)
    except ValueError:
        return json.loads(json.dumps(value))
    return value
