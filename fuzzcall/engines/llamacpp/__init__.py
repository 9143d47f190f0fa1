"""llama.cpp's own chat code, compiled on first use and driven through a thin C++ bridge."""

import sys
from collections.abc import Callable
from pathlib import Path

from fuzzcall.engines.interface import Engine
from fuzzcall.engines.llamacpp.build import Build, find_compiler
from fuzzcall.engines.llamacpp.sources import locate
from fuzzcall.engines.process import Launch
from fuzzcall.engines.worker_engine import WorkerEngine


def start(source: str | None, notify: Callable[[str], None]) -> Engine:
    """`source` is a pinned llama-cpp-python version, the path of a checkout, or None for the default."""
    compiler = find_compiler()
    tree = locate(source)
    build = Build(compiler, tree)
    options = {
        "library": str(build.library(notify)),
        "root": str(tree.root),
        "version": tree.version or f"{build.sources_digest[:8]}+checkout",
    }
    launch = Launch(Path(sys.executable), "fuzzcall.engines.drivers.llamacpp_driver", options)
    return WorkerEngine("llamacpp", launch, label=f"llamacpp@{source}" if source else "")


def content_of(source: str | None) -> str:
    return Build(find_compiler(), locate(source)).sources_digest
