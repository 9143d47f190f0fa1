"""A driver for a small Hermes parser. Its bugs are yours to find."""

import json
import re

from fuzzcall.engines.drivers.worker_text import Call, Reasoning, TextDriver

BLOCK = re.compile(r"<think>(.*?)</think>|<tool_call>(.*?)</tool_call>", re.DOTALL)


class Driver(TextDriver):
    families = ("qwen3-hermes/qwen3-hybrid",)

    def parse(self, deltas, request):
        text = "".join(deltas)  # A streaming parser would yield as it reads.
        for thought, call in BLOCK.findall(text):
            yield Call(**json.loads(call)) if call else Reasoning(thought.strip())
        yield BLOCK.sub("", text).strip()
