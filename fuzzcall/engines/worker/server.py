"""The parent half of a worker: it imports the engine, opens formats, and forks. It never parses."""

import faulthandler
import gc
import os
import resource
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any

from fuzzcall.engines.drivers.worker import Handler, Json, Unsupported
from fuzzcall.engines.worker import limits
from fuzzcall.engines.worker.code import Code, Tracer
from fuzzcall.engines.worker.jobs import JobServer, describe, is_misfit
from fuzzcall.engines.worker.uses import loaded_files, names_used
from fuzzcall.engines.worker.wire import plain, receive, send

_OPEN_HEADROOM = 4 << 30
_COMMAND_CPU_SECONDS = 300


def serve(descriptor: int) -> None:
    limits.die_with_host()
    faulthandler.enable(all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.set_inheritable(descriptor, False)
    host = Connection(descriptor)
    server = ForkServer(host)
    try:
        while True:
            send(host, server.obey(receive(host)))
    except (EOFError, ConnectionError):
        os.killpg(0, signal.SIGKILL)


class ForkServer:
    def __init__(self, host: Connection) -> None:
        self._host = host
        self._driver: Any = None
        self._code = Code("", ())
        self._handlers: dict[int, Handler] = {}

    def obey(self, message: Json) -> Json:
        signal.setitimer(signal.ITIMER_PROF, _COMMAND_CPU_SECONDS)
        try:
            return {"result": plain(getattr(self, message.pop("command"))(**message))}
        except Unsupported as error:
            return {"unsupported": str(error)}
        except BaseException as error:
            traceback.print_exc()
            where = traceback.extract_tb(error.__traceback__)[-1]
            own = (
                isinstance(error, Exception) and self._code.relative(where.filename) and not is_misfit(error)
            )
            return {
                "fault": f"{describe(error)} at {Path(where.filename).name}:{where.lineno}",
                "own": bool(own),
            }

    def load(self, driver: str, options: Json, path: list[str]) -> Json:
        sys.path[:0] = path
        gc.disable()  # Collecting during a large import is slow and frees little.
        self._driver = _driver_class(driver)(options)
        gc.freeze()
        gc.enable()
        self._code = Code(str(self._driver.root), tuple(self._driver.traced))
        return {
            "version": str(self._driver.version),
            "groups_tokens": bool(self._driver.groups_tokens),
            "root": self._code.root,
            "traced": self._code.traced,
            "per_format": getattr(self._driver, "per_format", ()),
            "registry": self._driver.registry(),
        }

    def open(self, key: int, model: Json, watch: list[tuple[str, str]]) -> Json:
        limits.cap_memory(_OPEN_HEADROOM)
        tracer = Tracer(self._code)
        if watch:
            tracer.watch(watch)
        try:
            handler = self._handlers[key] = self._driver.open(model)
        finally:
            arcs = tracer.stop()
        return {"parsers": getattr(handler, "parsers", None), "arcs": sorted(arcs)}

    def loaded(self) -> list[str]:
        return loaded_files(self._code)

    def uses(self, role: str, parser: str) -> list[tuple[str, str]] | None:
        """None for a parser that cannot be loaded."""
        if not hasattr(self._driver, "parser_class"):
            return []
        try:
            found = self._driver.parser_class(role, parser)
        except Exception:
            return None
        return names_used(self._code, [found])

    def fork(self, warm: list[str]) -> int:
        """`warm` names the modules that earlier forks had to import."""
        with Connection(recv_handle(self._host)) as jobs:
            for name in warm:
                with suppress(Exception):
                    import_module(name)
            gc.freeze()  # Or a collection would walk, and copy, the whole heap on some job's time.
            if child := os.fork():
                return child
            try:
                self._host.close()
                JobServer(jobs, self._handlers, self._code).serve()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)

    def reap(self, child: int) -> int:
        """End a fork. Gives its exit code, or minus the signal that killed it."""
        os.kill(child, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _driver_class(driver: str) -> Any:
    """`driver` is a file, a module, or `module:Class`."""
    if driver.endswith(".py"):
        spec = spec_from_file_location("fuzzcall_driver", driver)
        assert spec and spec.loader
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.Driver
    name, _, attribute = driver.partition(":")
    return getattr(import_module(name), attribute or "Driver")
