"""Shows that loading a corpus takes time in proportion to its size. Usage: corpus_load.py [RECORDS]"""

import json
import sys
import tempfile
import time
from pathlib import Path

from fuzzcall.store.stored import gather

RECORD = {
    "family": "qwen3-hermes",
    "models": ["Qwen/Qwen3-4B-Instruct-2507"],
    "spec_version": "0.1",
    "tools": [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}],
    "raw_output": '<tool_call>\n{"name": "f", "arguments": {"a": "x"}}\n</tool_call>',
    "expected": {
        "content": None,
        "reasoning_content": None,
        "tool_calls": [{"name": "f", "arguments": {"a": "x"}}],
    },
    "tags": ["single-call"],
}


def seconds_to_load(count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        lines = (json.dumps({"id": f"qwen3-hermes/{number}", **RECORD}) for number in range(count))
        Path(folder, "many.jsonl").write_text("\n".join(lines))
        start = time.process_time()
        records = gather([Path(folder)])
        seconds = time.process_time() - start
    assert len(records) == count
    return seconds


def main() -> None:
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    seconds_to_load(1)  # Builds the validators.
    seconds = {count: seconds_to_load(count) for count in (most // 8, most // 4, most // 2, most)}
    for count, taken in seconds.items():
        print(f"{count:>8} records  {taken:6.2f} CPU s  {taken / count * 1e6:5.0f} µs each")
    print(f"8 times the records took {seconds[most] / seconds[most // 8]:.1f} times as long.")


if __name__ == "__main__":
    main()
