"""Runs a generated regression test in a worker's fork, under the limits of any other job."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from traceback import walk_tb
from typing import Any
from unittest.mock import patch

from fuzzcall.engines.drivers import standins
from fuzzcall.engines.drivers.worker import Handler, Json, Script

_HELPERS = {"unstreamed": "whole", "streamed": "stream"}


def _module(code: str, tokenizers: Json) -> Json:
    """`tokenizers` holds, by the name of its loader, the tokenizer that the handler has already loaded."""
    module: Json = {"__name__": "test_repro"}
    with ExitStack() as patches:
        for loader, tokenizer in tokenizers.items():
            patches.enter_context(patch(loader, return_value=tokenizer))
        exec(compile(code, "<test_repro>", "exec", optimize=0), module)
    return module


def run_test(handler: Handler, body: Json, script: Script) -> Json:
    """Whether the assertions held, and what the parser returned in each mode. Any other end is raised."""
    module = _module(body["code"], getattr(handler, "tokenizers", {}))
    results: Json = {}

    def recording(mode: str, helper: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: results.setdefault(mode, helper())

    for name in _HELPERS.keys() & module.keys():
        module[name] = recording(_HELPERS[name], module[name])
    [test] = (value for name, value in module.items() if name.startswith("test_"))
    script.start()
    try:
        with standins.calls_forbidden():
            test()
    except (AssertionError, json.JSONDecodeError) as error:
        if any(frame.f_code.co_name in _HELPERS for frame, _ in walk_tb(error.__traceback__)):
            raise
        return {"passed": False, "results": results}
    return {"passed": True, "results": results}
