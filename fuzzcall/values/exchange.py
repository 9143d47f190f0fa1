"""What goes to an engine and what comes back, as an API writes it on the wire."""

from dataclasses import dataclass
from typing import Literal, get_args

from fuzzcall.values.base import JsonObject

Function = tuple[str, str]
"""A file of the engine, and a function's qualified name in it."""
Api = Literal["chat", "messages", "responses"]
APIS: tuple[Api, ...] = get_args(Api)


@dataclass(frozen=True, slots=True)
class Job:
    """One request, with the tokens that the model is scripted to answer."""

    body: JsonObject
    """The request, less `model`. For chat: messages, stream, and maybe tools, tool_choice, stop, n and
    chat_template_kwargs."""
    deltas: list[list[int]]
    """Token ids, one list for each step of the engine. With `finish` of `stop`, the very last id is the
    stop token. With `n` above 1 every choice gets these, the choices taking turns."""
    finish: Literal["stop", "length"] = "stop"
    cpu_limit: float = 2.0
    """CPU seconds after which the parse counts as a hang."""
    guided: bool = True
    """Whether a grammar that the engine sets for this request may divert the script. A server always may."""
    trace: bool = False
    """Whether to record the branches that the engine's parser modules take."""
    watch: tuple[Function, ...] = ()
    """With `trace`, the functions to record in place of those modules, from the request's start."""
    api: Api = "chat"
    as_chat: JsonObject | None = None
    """For another API, the same request as a chat request. A server places the script by it."""
    shows_prompt: bool = False
    """Whether the response should hold the prompt."""


Outcome = Literal[
    "answered",
    "raised",  # an exception, or an error reply that is no refusal
    "refused",  # the engine gave a reason for rejecting the request, before any token
    "hang",
    "memory",
    "died",
    "diverted",  # a grammar or a server kept the script from coming out: nothing to judge
]
FATAL = ("hang", "memory", "died")
"""The outcomes that cost a worker its fork."""

Arc = tuple[str, int, int]
"""A file (relative to the engine's root, like `vllm/x.py`), a line, and the next line run in that frame."""


@dataclass(frozen=True, slots=True)
class Response:
    outcome: Outcome = "answered"
    body: JsonObject | None = None
    """The reply to an unstreamed request."""
    chunks: list[JsonObject] | None = None
    """The chunks of a streamed one, as far as it got, without `[DONE]`."""
    error: str = ""
    """`ExceptionType: message`, or the text of an error reply."""
    site: str = ""
    """Where the engine raised or hung, as `vllm/x.py:function`: no line, so that versions agree."""
    by_accident: bool = False
    """Whether the exception is of a kind that nobody raises on purpose, such as IndexError."""
    cpu: float = 0.0
    """CPU seconds that the engine spent on this job."""
    arcs: frozenset[Arc] = frozenset()
    forbidden_at: int | None = None
    """For a script that a grammar diverted, the position of the first token that it does not allow."""
    prompt: str | list[int] | None = None
    """Its text or its token ids. None unless the job asked for it and the engine can show it."""
