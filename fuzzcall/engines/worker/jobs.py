"""The forked half of a worker: it answers jobs until one leaves it unfit for the next."""

import asyncio
import logging
import os
import sys
import time
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from traceback import walk_tb
from types import FrameType
from typing import Any

from fuzzcall.engines.drivers.worker import (
    Diverted,
    ErrorReply,
    Forbidden,
    Handler,
    HarnessFault,
    InlineLoop,
    Json,
    Script,
    ask,
)
from fuzzcall.engines.worker import libfuzzer, limits
from fuzzcall.engines.worker.code import Code, Tracer
from fuzzcall.engines.worker.repro import run_test
from fuzzcall.engines.worker.wire import plain, receive, send

MEMORY_HEADROOM = 1 << 30
# Before the first token an engine compiles templates and fills caches, which is no part of the parse.
_SETUP_SECONDS = 15.0
_ACCIDENTS = (
    *(LookupError, TypeError, AttributeError, NameError),
    *(ArithmeticError, AssertionError, RecursionError, StopIteration),
)
_OUR_FOLDERS = (Path(__file__).parent, Path(__file__).parents[1] / "drivers")


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, ErrorReply) else f"{type(error).__name__}: {error}"


def _is_accident(error: BaseException | None) -> bool:
    """A Rust panic is one too, and is no Exception."""
    return error is not None and (isinstance(error, _ACCIDENTS) or not isinstance(error, Exception))


def is_misfit(error: BaseException) -> bool:
    """Whether one of our drivers reached for something that this version of the engine lacks."""
    files = [frame.f_code.co_filename for frame, _ in walk_tb(error.__traceback__)]
    ours = bool(files) and Path(files[-1]).parent in _OUR_FOLDERS
    return ours and isinstance(error, AttributeError | ImportError | NameError | TypeError)


class JobServer:
    def __init__(self, host: Connection, handlers: dict[int, Handler], code: Code) -> None:
        self._host, self._handlers, self._code = host, handlers, code
        self._tracer = Tracer(code)
        self._watchdog = limits.Watchdog(self._report_hang)
        self._loop = InlineLoop()
        self._modules = set(sys.modules)
        self._script = Script([])
        self._chunks: list[Json] | None = None
        self._began = 0.0
        asyncio.set_event_loop(self._loop)
        self._note_logged_exceptions()
        limits.cap_memory(MEMORY_HEADROOM)

    def serve(self) -> None:
        while True:
            libfuzzer.fuzz(self._answer_jobs(), self._reply, self._answer_jobs)

    def _answer_jobs(self) -> Json:
        """Gives the first message that is meant for libFuzzer."""
        while (message := receive(self._host))["entry"] != libfuzzer.ENTRY:
            self._reply(self._answer(message))
        return message

    def _answer(self, job: Json) -> Json:
        def on_start() -> None:
            self._watchdog.arm(job["cpu_limit"])
            if job["trace"] and not job["watch"]:
                self._tracer.start()

        script = self._script = Script(job["deltas"], job["finish"], on_start, job["guided"], job["api"])
        chunks: list[Json] = []
        self._chunks = chunks if job["body"].get("stream") else None
        os.ftruncate(2, 0)  # The log holds one job's output.
        os.lseek(2, 0, os.SEEK_SET)
        HarnessFault.raised.clear()
        Diverted.raised.clear()
        peak = limits.peak_memory()
        self._began = time.process_time()
        self._watchdog.arm(job["cpu_limit"] + _SETUP_SECONDS)
        try:
            if job["trace"] and job["watch"]:
                self._tracer.watch(job["watch"])
            asking = ask(self._entry(job), job["body"], script, chunks)
            result = {"body": self._loop.run_until_complete(asking)}
        except BaseException as error:  # A Rust panic is no Exception.
            self._watchdog.disarm()
            result = self._failure(error)
        self._watchdog.disarm()
        # Engines swallow a MemoryError like any other exception.
        if isinstance(script.caught, MemoryError) or limits.peak_memory() - peak > MEMORY_HEADROOM / 2:
            return {"outcome": "memory", "error": "MemoryError", "site": self._site(script.caught)}
        if job["shows_prompt"] and (prompt := script.prompt) is not None:
            return {**result, "prompt": prompt if isinstance(prompt, str) else list(map(int, prompt))}
        return result

    def _entry(self, job: Json) -> Handler:
        handler = self._handlers[job["handler"]]
        if job["entry"] == "settings":
            return getattr(handler, "settings", lambda body, script: {})
        return partial(run_test, handler) if job["entry"] == "test" else handler

    def _failure(self, error: BaseException) -> Json:
        script = self._script
        if Diverted.raised:
            error = Diverted.raised[0]
            position = error.position if isinstance(error, Forbidden) else None
            return {"outcome": "diverted", "error": str(error), "forbidden_at": position}
        if not isinstance(error, ErrorReply):
            script.note(error)
        elif cause := error.__cause__ if error.__suppress_context__ else error.__context__:
            script.note(cause)
        if script.caught and is_misfit(script.caught):
            HarnessFault.raised.append(f"its driver does not fit it: {describe(script.caught)}")
        by_accident = _is_accident(script.caught)
        # A ValueError is how a request's model rejects it, before any handler sees it.
        rejects = error.status < 500 if isinstance(error, ErrorReply) else isinstance(error, ValueError)
        return {
            "outcome": "refused" if rejects and not (script.started or by_accident) else "raised",
            "error": describe(error),
            "site": self._site(script.caught or error),
            "by_accident": by_accident,
        }

    def _site(self, error: BaseException | None) -> str:
        return self._code.site_of(frame for frame, _ in walk_tb(error.__traceback__)) if error else ""

    def _report_hang(self, stack: list[FrameType]) -> None:
        try:
            self._reply({"outcome": "hang", "site": self._code.site_of(stack)})
        finally:
            os._exit(0)

    def _reply(self, result: Json) -> None:
        arcs = self._tracer.stop()
        cpu = time.process_time() - self._began
        if HarnessFault.raised:
            send(self._host, {"fault": HarnessFault.raised[0]})
            return
        try:
            response = plain({**result, "chunks": self._chunks, "cpu": cpu})
        except (TypeError, ValueError) as error:
            send(self._host, {"fault": f"the driver's reply is not JSON ({error})"})
            return
        send(self._host, {"response": {**response, "arcs": arcs}, "imported": self._newly_imported()})

    def _newly_imported(self) -> list[str]:
        if len(sys.modules) == len(self._modules):
            return []
        names = [name for name in sys.modules if name not in self._modules]
        self._modules = set(sys.modules)
        return names

    def _note_logged_exceptions(self) -> None:
        """An engine that turns an exception into an error reply nearly always logs in the `except` block."""
        make_record = logging.getLogRecordFactory()

        def make_and_note(*args: Any, **kwargs: Any) -> logging.LogRecord:
            if (error := sys.exc_info()[1]) and not isinstance(self._script.caught, MemoryError):
                self._script.note(error)
            return make_record(*args, **kwargs)

        logging.setLogRecordFactory(make_and_note)
