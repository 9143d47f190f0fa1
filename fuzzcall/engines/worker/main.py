"""The script that starts a worker, under an interpreter that need not have fuzzcall installed."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("a worker needs Python 3.11 or later")
    # Python put this folder on the path, where a driver could shadow one of the engine's modules.
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).resolve().parent]
    # Only this package becomes importable: the folder around it may hold another version of the engine.
    package = ModuleType("fuzzcall")
    package.__path__ = [str(Path(__file__).parents[2])]
    sys.modules["fuzzcall"] = package
    import_module("fuzzcall.engines.worker.server").serve(int(sys.argv[1]))
