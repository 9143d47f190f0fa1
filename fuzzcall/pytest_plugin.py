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


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """A crasher's test runs only when it is named: all have one name, and one may be a stranger's."""
    is_repro = collection_path.name == "test_repro.py"
    if is_repro or (collection_path.suffix == ".py" and config.getoption("fuzzcall_engine")):
        return collection_path.with_name("finding.json").exists() or None
    return None
