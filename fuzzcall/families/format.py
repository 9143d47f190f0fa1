"""A format: a message goes in, the text and tokens that a model would generate for it come out."""

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from fuzzcall.families import conversation
from fuzzcall.families.probes import PROBE, PROBE_TOOL, SENTINEL, probe_with
from fuzzcall.families.profile import Profile
from fuzzcall.families.renderer import Renderer
from fuzzcall.families.vocabulary import Encoded, Vocabulary
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Message, Request, Tool
from fuzzcall.values.errors import DiscardError

_SMALL_TOOL = Tool(name="f", description="F", parameters={"type": "object", "properties": {}})


class Format:
    def __init__(
        self,
        profile: Profile,
        renderer: Renderer,
        vocabulary: Vocabulary,
        folder: Path,
        template: str,
        tokenizer_name: str,
    ) -> None:
        """For an encoder, `template` is its source or its package's pin."""
        self.profile = profile
        self.slug = profile.slug
        self.folder = folder
        self.template_sha256 = hashlib.sha256(template.encode()).hexdigest()
        self.tokenizer_name = tokenizer_name
        self.real_tokenizer = profile.vocabulary == "own" and profile.revision is not None
        self.tokenizer_mode: Literal["hf", "mistral"] = (
            "mistral" if profile.encoder and profile.encoder.name == "mistral" else "hf"
        )
        self.spells_quoted_markers = profile.vocabulary == "harmony" or self.tokenizer_mode == "mistral"
        """Formats that are defined on tokens have an escape: their encoders write a quoted marker as text."""
        self.added_tokens = vocabulary.added
        self.special_tokens = vocabulary.special
        self.stop_tokens = profile.tokens.stop
        self._renderer = renderer
        self._vocabulary = vocabulary
        self._stop = re.compile("|".join(map(re.escape, self.stop_tokens)))
        self._cached_text = lru_cache(maxsize=128)(self._render_json)
        self._trailer = lru_cache(maxsize=None)(self._learn_trailer)

    def __repr__(self) -> str:
        return f"Format({self.slug})"

    def template_kwargs(self, thinking: bool | None) -> JsonObject:
        """The request's `chat_template_kwargs`."""
        dialect = self.profile.dialect
        mode = dialect.default_thinking if thinking is None else thinking
        if mode is None:
            return {}
        return dict(dialect.thinking_on if mode else dialect.thinking_off)

    def prompt(self, request: Request) -> str:
        return self._remembered(self._context(request))

    def render(self, request: Request, message: Message) -> tuple[str, str]:
        """The output before the stop token, and that stop token."""
        self._require_possible(request, message)
        parts = (bool(message.reasoning), bool(message.content), bool(message.calls))
        expected_trailer = self._trailer(request.thinking, bool(request.tools), *parts)
        output, stop, trailer = self._cut(self._smallest_alike(request), message)
        if trailer != expected_trailer:
            raise DiscardError("the turn stops before its end")
        return output, stop

    def encode(self, text: str, plain: Sequence[tuple[int, int]] = ()) -> Encoded:
        """An added token that overlaps a `plain` range of characters is spelt in ordinary tokens."""
        return self._vocabulary.encode(text, plain)

    def decode(self, ids: Sequence[int]) -> str:
        return self._vocabulary.decode(ids)

    def _require_possible(self, request: Request, message: Message) -> None:
        """Discard what no engine would accept as a request, or no model could generate."""
        dialect = self.profile.dialect
        if not self.profile.renders:
            raise DiscardError("the format has no renderer")
        if dialect.tool_name and not all(
            re.fullmatch(dialect.tool_name, tool.name) for tool in request.tools
        ):
            raise DiscardError("the format refuses a tool's name")
        if dialect.reasons == "always" and not message.reasoning:
            raise DiscardError("the model always reasons")
        if self._stop.search(json.dumps(conversation.turn(message, self)[0], ensure_ascii=False)):
            raise DiscardError("a payload holds a stop token")
        if dialect.arguments == "text" and request.earlier_calls:
            # Engines hand a template the arguments as objects.
            raise DiscardError("engines cannot give the template an earlier call")
        if request.history:
            self.prompt(request)

    def _context(self, request: Request) -> tuple[list[JsonObject], list[JsonObject], JsonObject]:
        tools = [tool.wire() for tool in request.tools]
        return conversation.messages(request, self), tools, self.template_kwargs(request.thinking)

    def _remembered(self, context: tuple[list[JsonObject], list[JsonObject], JsonObject]) -> str:
        # Some templates write today's date.
        return self._cached_text(json.dumps(context), date.today())

    def _render_json(self, context: str, _day: date) -> str:
        return self._text(*json.loads(context))

    def _text(self, messages: list[JsonObject], tools: list[JsonObject], kwargs: JsonObject) -> str:
        try:
            return self._renderer(messages, tools, kwargs)
        except DiscardError:
            raise
        except Exception as error:
            raise DiscardError(f"the template raises {type(error).__name__}") from error

    def _cut(self, request: Request, message: Message) -> tuple[str, str, str]:
        """What the finished turn adds to the prompt: the output, the stop token, and what follows it."""
        messages, tools, kwargs = context = self._context(request)
        prompt = self._remembered(context)
        turn = conversation.turn(message, self, request.earlier_calls)[0]
        whole = self._remembered(([*messages, turn], tools, kwargs))
        if not message.reasoning:
            prompt = prompt.removesuffix(self.profile.dialect.prompt_only)
        if not whole.startswith(prompt):
            raise DiscardError("the finished turn does not extend the prompt")
        if stop := self._stop.search(whole, len(prompt)):
            return whole[len(prompt) : stop.start()], stop[0], whole[stop.end() :]
        tokens = self.profile.tokens
        implied = tokens.after_calls if message.calls else tokens.after_text
        if implied is None:
            raise DiscardError("the template writes no stop token")
        return whole[len(prompt) :], implied, ""

    def _learn_trailer(
        self, thinking: bool | None, tools: bool, reasoning: bool, content: bool, calls: bool
    ) -> str:
        """What follows the stop token when payloads are harmless.

        A payload can imitate the end of the prompt or of the turn. So a message only renders if a probe
        with the same parts does, and ends as that probe does.
        """
        request = Request(tools=(PROBE_TOOL,) if tools else (), thinking=thinking)
        *_, trailer = self._cut(request, probe_with(reasoning, content, calls))
        if SENTINEL in trailer:
            raise DiscardError("the turn stops before its end")
        return trailer

    def _smallest_alike(self, request: Request) -> Request:
        """A request that gives the same output, has its prompt cached, and is quick to render."""
        tools = (_SMALL_TOOL,) if request.tools and self._ignores_tools else request.tools
        history = () if request.history and self._ignores_history else request.history
        # After a tool's result, some templates go on with the turn that made the call.
        asks = request.messages and request.messages[-1].role == "user"
        messages = () if asks and self._ignores_history else request.messages
        return request.but(tools=tools, history=history, messages=messages)

    @cached_property
    def _ignores_tools(self) -> bool:
        return self._probe_outputs(Request(tools=(_SMALL_TOOL,))) == self._probe_outputs(
            Request(tools=(PROBE_TOOL,))
        )

    @cached_property
    def _ignores_history(self) -> bool:
        request = Request(tools=(PROBE_TOOL,))
        history = (Message(calls=PROBE.calls), Message(content="Earlier."))
        return self._probe_outputs(request) == self._probe_outputs(request.but(history=history))

    def _probe_outputs(self, request: Request) -> list[object]:
        outputs: list[object] = []
        for thinking in (True, False):
            for message in (PROBE, Message(calls=PROBE.calls)):
                try:
                    outputs.append(self._cut(request.but(thinking=thinking), message))
                except DiscardError as discard:
                    outputs.append(str(discard))
        return outputs
