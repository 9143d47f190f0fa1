"""Runs fixture files and crashers as tests: `pytest corpus --fuzzcall-engine vllm`.

Every pytest run loads this module, so it imports the rest of fuzzcall only when that flag is given.
"""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("fuzzcall").addoption
    add("--fuzzcall-engine", action="append", metavar="SPEC", help="Replay fixtures on this engine. Repeats.")
    add("--fuzzcall-baseline", type=Path, metavar="FILE", help="Expect the failures in this file.")
    add("--fuzzcall-plugin", type=Path, metavar="FILE", help="As vLLM's --tool-parser-plugin.")
    add(
        "--fuzzcall-fail-on",
        choices=("bug", "robustness", "policy"),
        default="robustness",
        help="The mildest class that fails a test.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("fuzzcall_engine"):
        from fuzzcall.cli.pytest_items import Replaying

        config.pluginmanager.register(Replaying(config))
