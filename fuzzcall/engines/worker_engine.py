"""An Engine whose driver runs in a worker."""

import copy
import linecache
import re
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from fuzzcall.engines.interface import Parsers, Registry
from fuzzcall.engines.parser_choice import choose_parsers
from fuzzcall.engines.process import Launch, Worker
from fuzzcall.engines.worker import libfuzzer
from fuzzcall.engines.worker.code import Code
from fuzzcall.engines.worker.limits import HARD_LIMIT_SIGNAL
from fuzzcall.families.format import Format
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import HarnessError
from fuzzcall.values.exchange import FATAL, Arc, Function, Job, Response

# Only a deadlock, which burns no CPU, should ever meet the wall clock, however busy the machine is.
WALL_SECONDS = 30.0
WALL_PER_CPU_SECOND = 15.0
_FIRST_WARM_UP_SECONDS = 2.0
_DUMPED_FRAME = re.compile(r'^  File "(.+)", line \d+ in (.+)$', re.MULTILINE)
_OUT_OF_MEMORY = re.compile(r"memory allocation of \d+ bytes failed|std::bad_alloc|MemoryError")

_Mode = tuple[int, str, bool]
"""A handler, an API, and whether it streams."""
_Entry = Literal["chat", "settings", "test"]


@dataclass(frozen=True)
class WorkerEndpoint:
    parsers: Parsers
    run: Callable[[Job], Response]
    settings: Callable[[Job], Response]
    """Its body holds what the handler would tell its parsers about the job's request."""
    test: Callable[[Job], Response]
    """Runs the regression test whose source is the job's `body["code"]`."""
    setup_arcs: frozenset[Arc] = frozenset()
    """Those that the engine's `watch` saw while the format was set up."""


class WorkerEngine:
    def __init__(self, name: str, launch: Launch, label: str = "") -> None:
        """`label` names the engine in errors, as the user wrote it."""
        self.name = name
        self._label, self._launch = label or name, launch
        self._models: list[JsonObject] = []
        self._opened: dict[int, JsonObject] = {}
        self.watch: tuple[Function, ...] = ()
        """Functions to trace while a format is set up."""
        self._warm: set[_Mode] = set()
        self._warm_up_seconds: dict[_Mode, float] = {}
        facts = self._start()
        self.version: str = facts["version"]
        self.groups_tokens: bool = facts["groups_tokens"]
        self.code = Code(facts["root"], tuple(facts["traced"]))
        self.traces = bool(self.code.traced)
        self.per_format: tuple[str, ...] = (*self.code.traced, *facts["per_format"])
        """Path prefixes of the code that does different things for different formats."""
        self._registry = Registry(**facts["registry"])

    def registry(self) -> Registry:
        return self._registry

    def open(self, format: Format, parsers: Parsers) -> WorkerEndpoint:
        chosen = choose_parsers(self, format.profile, parsers)
        model = _model(format, chosen)
        if model not in self._models:
            self._models.append(model)
        key = self._models.index(model)
        opened = self._open(key)
        return WorkerEndpoint(
            Parsers(**opened["parsers"]) if opened["parsers"] else chosen,
            run=partial(self._run, key),
            settings=partial(self._aside, key, "settings"),
            test=partial(self._aside, key, "test"),
            setup_arcs=frozenset(map(tuple, opened["arcs"])),
        )

    def loaded_files(self) -> set[str]:
        """The engine's files that it has imported so far."""
        return set(self._worker.command("loaded"))

    def names_used(self, role: str, parser: str) -> set[tuple[str, str]] | None:
        """The top-level names, by file, that a parser can get to. None if the parser cannot be loaded."""
        names = self._worker.command("uses", role=role, parser=parser)
        return None if names is None else set(map(tuple, names))

    def source_line(self, file: str, line: int) -> str:
        return linecache.getline(str(Path(self.code.root, file)), line).rstrip("\n")

    def reset(self) -> None:
        self._end_fork()

    def close(self) -> None:
        self._worker.close()

    def sibling(self) -> "WorkerEngine":
        """The same engine in another fork, which `reset` here leaves alone. It ends with this one."""
        other = copy.copy(self)
        other._worker, other._opened, other._warm = self._worker.sibling(), dict(self._opened), set()
        return other

    def tell_libfuzzer(self, **message: object) -> Response:
        try:
            return Response(**self._worker.ask({"entry": libfuzzer.ENTRY, **message}, 4 * WALL_SECONDS))
        except (EOFError, TimeoutError) as error:
            last_words = " ".join(self._worker.log().split())[-200:]
            self._end_fork()
            raise HarnessError(f"{self._label}: libFuzzer stopped ({last_words}).") from error

    def _start(self) -> JsonObject:
        launch = self._launch
        self._worker = Worker(self._label, launch)
        self._opened.clear()
        self._warm.clear()
        try:
            facts: JsonObject = self._worker.command(
                "load",
                driver=str(launch.driver),
                options={"plugin": None, **launch.options},
                path=[str(folder) for folder in launch.path],
            )
        except BaseException:
            self._worker.close()
            raise
        return facts

    def _open(self, key: int) -> JsonObject:
        if not self._worker.alive:
            self._start()
        if key not in self._opened:
            self._opened[key] = self._worker.command(
                "open", key=key, model=self._models[key], watch=self.watch
            )
            self._end_fork()  # It was forked before this handler existed.
        return self._opened[key]

    def _end_fork(self) -> int | None:
        self._warm.clear()
        return self._worker.end_fork()

    def _run(self, key: int, job: Job) -> Response:
        self._open(key)
        was_fresh = not self._warm
        first, silent = self._attempt(key, job)
        doubtful = {
            "died": True,
            "memory": not was_fresh,  # Earlier jobs may have leaked it.
            "hang": silent or job.trace,  # The machine may have stalled, and tracing is slow.
        }
        if not doubtful.get(first.outcome):
            return first
        second, _ = self._attempt(key, replace(job, trace=False))
        if first.outcome == "died" and second.outcome != "died":
            raise HarnessError(
                f"{self._label}: a worker died ({first.error}), but not again on the same case."
            )
        return second

    def _attempt(self, key: int, job: Job) -> tuple[Response, bool]:
        """The response, and whether it was the wall clock that ended the job."""
        mode = key, job.api, bool(job.body.get("stream"))
        cold = mode not in self._warm
        first_warm_up = min(job.cpu_limit, _FIRST_WARM_UP_SECONDS)
        limit = job.cpu_limit + (self._warm_up_seconds.get(mode, first_warm_up) if cold else 0)
        response, silent = self._exchange(key, "chat", job, limit)
        if response.outcome not in FATAL:
            self._warm.add(mode)
        if cold and response.outcome == "answered":
            self._warm_up_seconds.setdefault(mode, min(2 * response.cpu, _FIRST_WARM_UP_SECONDS))
        return response, silent

    def _aside(self, key: int, entry: _Entry, job: Job) -> Response:
        self._open(key)
        return self._exchange(key, entry, job, job.cpu_limit)[0]

    def _exchange(self, key: int, entry: _Entry, job: Job, limit: float) -> tuple[Response, bool]:
        message = {
            "handler": key,
            "entry": entry,
            "body": job.body,
            "deltas": job.deltas,
            "finish": job.finish,
            "watch": job.watch,
            "api": job.api,
            "shows_prompt": job.shows_prompt,
        }
        try:
            fields = self._worker.ask(
                {**message, "guided": job.guided, "cpu_limit": limit, "trace": job.trace and self.traces},
                WALL_SECONDS + WALL_PER_CPU_SECOND * limit,
            )
        except TimeoutError:
            self._end_fork()
            return Response("hang", error="no reply, and no CPU in use"), True
        except EOFError:
            return self._post_mortem(limit), False
        except BaseException:
            self._warm.clear()
            raise
        response = Response(**fields)
        if response.outcome in ("hang", "memory"):
            self._end_fork()
        return response, False

    def _post_mortem(self, cpu_limit: float) -> Response:
        code = self._end_fork() or 0
        log = self._worker.log()
        site = self.code.site(reversed(_DUMPED_FRAME.findall(log)))
        if code == -HARD_LIMIT_SIGNAL:
            return Response("hang", site=site, cpu=cpu_limit)
        if _OUT_OF_MEMORY.search(log):
            return Response("memory", error="MemoryError", site=site)
        cause = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        return Response("died", error=cause, site=site)


def _model(format: Format, parsers: Parsers) -> JsonObject:
    profile = format.profile
    return {
        "folder": str(format.folder),
        "name": profile.model or format.slug,
        "family": profile.family,
        "slug": format.slug,
        "model_type": profile.model_type,
        "tokenizer_mode": format.tokenizer_mode,
        "stop_ids": [format.encode(token)[0][-1] for token in format.stop_tokens],
        "tool_parser": parsers.tool,
        "reasoning_parser": parsers.reasoning,
    }
