"""What the tests of `run` and `shrink` share."""

from pathlib import Path

from fuzzcall.store import crashers

QWEN = "qwen3-hermes/qwen3-instruct-2507"
JOB = ("--engine", "transformers@5.27.1", "--family", QWEN)
"""It raises on a value that holds `</tool_call>`, and on a call that is cut off."""

_TOY = """
import json, re
from fuzzcall.engines.drivers.worker_text import Call, TextDriver

def misreads(value):
    return {misreads}

class Driver(TextDriver):
    def parse(self, deltas, request):
        text = "".join(deltas)
        while match := re.search(r"<tool_call>\\s*(?=\\{{)", text):
            try:
                call, end = json.JSONDecoder().raw_decode(text, match.end())
                read = {{key: "?" if misreads(value) else value for key, value in call["arguments"].items()}}
                yield from (text[: match.start()].strip(), Call(call["name"], read))
            except (ValueError, KeyError, AttributeError):
                break
            text = re.sub(r"\\A\\s*</tool_call>", "", text[end:])
        yield text.strip()
"""


def toy(folder, misreads="False"):
    """A driver for `QWEN` that changes each argument `value` of which the expression holds."""
    folder.mkdir(exist_ok=True)
    (folder / "toy.py").write_text(_TOY.format(misreads=misreads))
    return str(folder / "toy.py")


def saved(root):
    return {finding.id for finding in crashers.load_all(Path(root))}


def ids(report):
    return {finding["id"] for finding in report["findings"]}


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
