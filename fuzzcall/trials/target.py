"""A target: one format on one engine, ready to be asked."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from fuzzcall.apis.dialects import DIALECTS
from fuzzcall.engines.interface import Engine, Parsers
from fuzzcall.engines.parser_choice import choose_parsers
from fuzzcall.engines.remembered import RememberedEngine
from fuzzcall.engines.specs import start_engine
from fuzzcall.families import catalog, conversation
from fuzzcall.families.output import Output
from fuzzcall.families.syntax import Shape, syntax_of
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Case, Message, RenderedCase, Request
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.exchange import Api, Arc, Function, Job, Response
from fuzzcall.values.finding import Aim, Setup
from fuzzcall.values.verdict import Mode

PATIENCE = 2.0
"""CPU seconds after which a short parse counts as a hang. A sound one takes a few milliseconds."""
_TOKENS_PER_PATIENCE = 200
_REMEMBERED_RESPONSES = 256
_LONGEST_STEP = 128
"""Tokens. No model writes more in a step, so an engine may well take quadratic time over one."""


class Target:
    def __init__(self, engine: Engine, aim: Aim) -> None:
        """Raises UnsupportedError when the engine has no parser for the format."""
        overrides = Parsers(tool=aim.tool_parser, reasoning=aim.reasoning_parser)
        if not aim.model:
            # Before the format is loaded, so that nothing is downloaded for a pair that cannot run.
            choose_parsers(engine, catalog.select([aim.format])[0], overrides)
        self.engine = engine
        self.format = catalog.load_aimed(aim)
        self.endpoint = engine.open(self.format, overrides)
        self.setup = Setup(
            aim=aim,
            engine=engine.name,
            version=engine.version,
            tool_parser=self.endpoint.parsers.tool,
            reasoning_parser=self.endpoint.parsers.reasoning,
            template_sha256=self.format.template_sha256,
            template_source=self.format.profile.source,
            official_template=self.format.profile.official,
            tokenizer=self.format.tokenizer_name,
        )
        self.parses = 0
        self.engine_cpu = 0.0
        self.patience = PATIENCE
        self.must_serve = False
        """Whether a request that is turned down fails, as it does once another version has served it."""
        self.thinks_alike: dict[tuple[Api, bool | None], bool] = {}
        self._arcs: set[Arc] | None = None
        self._watch: tuple[Function, ...] = ()
        self._responses: dict[str, Response] = {}

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """The shapes of message that this target can be expected to read."""
        syntax = syntax_of(self.format)
        if self.setup.reasoning_parser or not self.engine.registry().reasoning:
            return syntax.shapes
        if not any(shape.calls for shape in syntax.shapes_without_thought):
            raise UnsupportedError(
                f"{self.format.slug} always writes reasoning markup: pass --reasoning-parser."
            )
        return syntax.shapes_without_thought

    @property
    def apis(self) -> tuple[Api, ...]:
        return self.engine.registry().apis

    def _request(self, request: Request, message: Message | None, mode: Mode) -> Job:
        """A job with no script yet. Raises DiscardError for a request that its API cannot express."""
        if request.api not in self.apis:
            raise DiscardError(f"{self.engine.name} does not serve {request.api}")
        chat: JsonObject = {
            "messages": conversation.messages(request, self.format),
            "stream": mode == "stream",
        }
        if request.tools:
            chat["tools"] = [tool.wire() for tool in request.tools]
            chat["tool_choice"] = request.tool_choice
            if request.tool_choice == "named":
                called = message.calls[0] if message and message.calls else request.tools[0]
                chat["tool_choice"] = {"type": "function", "function": {"name": called.name}}
        if request.stop:
            chat["stop"] = list(request.stop)
        if request.n > 1:
            chat["n"] = request.n
        if kwargs := self.format.template_kwargs(request.thinking):
            chat["chat_template_kwargs"] = kwargs
            request = request.but(thinking=kwargs == self.format.template_kwargs(True))
        as_chat = None if request.api == "chat" else DIALECTS["chat"].body(chat, request)
        return Job(DIALECTS[request.api].body(chat, request), [], api=request.api, as_chat=as_chat)

    def job(self, case: Case, output: Output, mode: Mode) -> Job:
        request = case.request
        deltas = output.deltas(case.delivery)
        if mode == "whole":
            # Nobody sees the steps of an unstreamed reply, and few steps are the cheapest.
            tokens = [token for delta in deltas for token in delta]
            step = _LONGEST_STEP if self.engine.groups_tokens else 1
            deltas = [tokens[start : start + step] for start in range(0, len(tokens), step)]
        limit = self.patience * (1 + len(output.ids) / _TOKENS_PER_PATIENCE)
        # Stored output is read in any case, and its finding says if only the parser can be given it.
        meets_grammar = request.strict or self.engine.registry().always_guided
        return replace(
            self._request(request, output.message, mode),
            deltas=deltas,
            finish="length" if output.is_cut(case.delivery) else "stop",
            cpu_limit=limit,
            guided=request.forces_call
            or case.delivery.guided
            or (meets_grammar and isinstance(case, RenderedCase)),
        )

    def prompt(self, request: Request) -> str | None:
        """The prompt that the engine builds, if it shows it."""
        job = self._request(
            request.but(tool_choice="none" if request.tool_choice == "none" else "auto"), None, "whole"
        )
        deltas = [self.format.encode("x")[0]]
        return self.prompt_in(
            self.ask(replace(job, deltas=deltas, finish="length", guided=False, shows_prompt=True))
        )

    def prompt_in(self, response: Response) -> str | None:
        return self.format.decode(response.prompt) if isinstance(response.prompt, list) else response.prompt

    def run(self, job: Job) -> Response:
        """Really runs the job."""
        response = self.endpoint.run(
            job if self._arcs is None else replace(job, trace=True, watch=self._watch)
        )
        self.parses += 1
        self.engine_cpu += response.cpu
        if self._arcs is not None:
            self._arcs |= response.arcs
        return response

    def ask(self, job: Job) -> Response:
        """Runs the job, unless it has just been run."""
        key = repr(job)
        if self._arcs is not None or key not in self._responses:
            if len(self._responses) >= _REMEMBERED_RESPONSES:
                self._responses.clear()
            self._responses[key] = self.run(job)
        return self._responses[key]

    @contextmanager
    def tracing(self, watch: tuple[Function, ...] = ()) -> Iterator[set[Arc]]:
        """Every job inside the block really runs, and adds its arcs to the set."""
        self._arcs, self._watch = set(), watch
        try:
            yield self._arcs
        finally:
            self._arcs = None

    def forget(self) -> None:
        """The next job really runs, even if it has just been run."""
        self._responses.clear()

    def reset(self) -> None:
        """Forget every earlier request, here and in the engine."""
        self.forget()
        self.engine.reset()


class Targets:
    """Starts each engine and opens each target once. Closing it stops the engines."""

    def __init__(self, notify: Callable[[str], None] = lambda _: None) -> None:
        self._notify = notify
        self._engines: dict[tuple[str, str | None], Engine] = {}
        self._targets: dict[Aim, Target] = {}
        self._remembered: dict[str, RememberedEngine] = {}

    def engine(self, spec: str, plugin: str | None = None) -> Engine:
        if (spec, plugin) not in self._engines:
            self._engines[spec, plugin] = start_engine(
                spec, plugin=Path(plugin) if plugin else None, notify=self._notify
            )
        return self._engines[spec, plugin]

    def open(self, aim: Aim) -> Target:
        if aim not in self._targets:
            self._targets[aim] = Target(self.engine(aim.engine, aim.plugin), aim)
        return self._targets[aim]

    def open_remembered(self, aim: Aim, content: str) -> Target:
        """A target that answers from the cache where it can. `content` is a digest of its engine."""
        if content not in self._remembered:
            self._remembered[content] = RememberedEngine(
                content, partial(self.engine, aim.engine, aim.plugin)
            )
        return Target(self._remembered[content], aim)

    def stop(self, spec: str) -> None:
        """The next use starts this engine afresh, and so sees an edit to its source."""
        self._targets = {aim: target for aim, target in self._targets.items() if aim.engine != spec}
        for key in [key for key in self._engines if key[0] == spec]:
            self._engines.pop(key).close()

    def close(self) -> None:
        self._targets.clear()
        while self._remembered:
            self._remembered.popitem()[1].close()
        while self._engines:
            self._engines.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
