"""A job becomes a request whose last message spells the script. Its reply counts if the script came out."""

import json
import re
import shlex
import string
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice

from fuzzcall.apis.dialects import DIALECTS
from fuzzcall.engines.drivers.worker import error_in
from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.servers.model import model_name
from fuzzcall.engines.servers.pieces import pieces_of
from fuzzcall.engines.servers.process import LOOPBACK, Site
from fuzzcall.engines.servers.weights import REACH
from fuzzcall.engines.servers.wire import BARRED, BUSY, Answer, Client, SilenceError, error_text
from fuzzcall.families.format import Format
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Request, Tool
from fuzzcall.values.errors import DiscardError, HarnessError, UnsupportedError
from fuzzcall.values.exchange import Api, Job, Response

REPLAY_PORT = 18080
"""Where `serve_command` listens. No server has it as its default, so `curl` cannot reach a real model."""
NOT_EMITTED = "the server did not emit the script"
_PLAIN_TOOL = Tool(
    name="f",
    description="F",
    parameters={"type": "object", "properties": {"a": {"type": "string", "description": "A"}}},
)
PLAIN_REQUEST: JsonObject = {"messages": [{"role": "user", "content": "Hi"}], "tools": [_PLAIN_TOOL.wire()]}

_DELIVERY = ("stream", "stream_options", "stop")
_SIGHTING = b"xyz"
_RULER = string.ascii_letters + string.digits + string.ascii_letters[::-1]
# The model's own time and a busy machine come on top of a job's limit.
_SLACK_SECONDS = 30.0
PAUSES = (0.5, 2.0, 8.0)
"""Seconds before each new try at a server that is busy."""
BROKE_OFF = "the stream broke off"
_BREAKS_TO_BLAME = 3


class RefusalError(Exception):
    """The server rejected the request before any token, with a 4xx and a reason."""


class FaultError(Exception):
    """The server failed on the request before any token."""


class ForbiddenError(DiscardError):
    """The server's grammar put another token at this position of the script."""

    def __init__(self, position: int) -> None:
        super().__init__(NOT_EMITTED)
        self.position = position


class ServerEndpoint(ABC):
    """Methods raise DiscardError for a job whose outcome is `diverted`."""

    parsers = Parsers()
    tool_choices: tuple[str, ...] = ("auto",)
    serve_command: str
    """Starts this kind of server on the folder `model_name(format)` that `write_model` filled."""

    def __init__(self, site: Site, format: Format) -> None:
        self.site = site
        self.format = format
        self.pieces = pieces_of(format)
        self.model = model_name(format)
        self._seconds = _SLACK_SECONDS
        self._suffixes: dict[str, int] = {}
        self._verified: JsonObject | None = None
        self._sighted: dict[str, bool] = {}

    @abstractmethod
    def client(self) -> Client:
        """The server, with this format's model loaded."""

    @abstractmethod
    def say(self, body: JsonObject) -> str:
        """The text that an unstreamed request generates, when that is plain letters."""

    @abstractmethod
    def verify(self, body: JsonObject, script: list[int]) -> None:
        """Make sure that an unstreamed request without stop strings generates the script."""

    def express(self, body: JsonObject) -> JsonObject:
        """A job's request in this server's terms."""
        if body.get("n", 1) != 1:
            raise DiscardError("the server cannot express n above 1")
        if body.get("tool_choice", "auto") not in self.tool_choices:
            raise DiscardError("the server cannot express this tool_choice")
        return {"model": self.model, **body, "temperature": 0}

    def express_in(self, api: Api, body: JsonObject) -> JsonObject:
        """The same for a request in another API, whose chat twin `express` has taken."""
        return {"model": self.model, **body, "temperature": 0}

    def last_prompt(self) -> str | None:
        """The prompt of the last request, if the server shows it."""
        return None

    def send(self, path: str, body: JsonObject | None = None) -> Answer:
        """Raises HarnessError for a status that says nothing about the request."""
        pauses = iter(PAUSES)
        while (answer := self.client().send(path, body, self._seconds)).status in BUSY | BARRED:
            if answer.status in BARRED or (pause := next(pauses, None)) is None:
                raise self._out_of_reach(f"answers HTTP {answer.status}")
            time.sleep(pause)
        return answer

    def _out_of_reach(self, problem: str) -> HarnessError:
        return HarnessError(f"{self.client().root} {problem}: check its limits, and any proxy before it.")

    def ask(self, body: JsonObject, api: Api = "chat") -> Response:
        return _response(self.send(DIALECTS[api].PATH, body), api, streamed=bool(body.get("stream")))

    def check(self) -> None:
        """Raise UnsupportedError unless the server runs this format's scripted model."""
        try:
            self._suffix(self.express(PLAIN_REQUEST))
        except (DiscardError, RefusalError, FaultError) as error:
            raise self.not_loaded(str(error)) from error

    def not_loaded(self, cause: str) -> UnsupportedError:
        cause = " ".join(cause.split())[:200]
        if isinstance(self.site.place, Client):
            return UnsupportedError(
                f"{self.site.place.root} does not run the scripted model of {self.format.slug} ({cause}): "
                f"load {self.model} on it, as docs/servers.md describes."
            )
        return UnsupportedError(f"{self.site.place.name} cannot serve {self.format.slug} ({cause}).")

    def run(self, job: Job) -> Response:
        self._seconds = _SLACK_SECONDS + job.cpu_limit
        silences: list[SilenceError] = []
        while len(silences) < 2:
            try:
                response = self._run(job)
                return replace(response, prompt=self.last_prompt()) if job.shows_prompt else response
            except ForbiddenError as forbidden:
                return Response(
                    "diverted", error=NOT_EMITTED, forbidden_at=self._token_at(job, forbidden.position)
                )
            except DiscardError as diversion:
                return Response("diverted", error=str(diversion))
            except RefusalError as refusal:
                return Response("refused", error=str(refusal))
            except FaultError as fault:
                return Response("raised", error=_stable(str(fault)))
            except SilenceError as silence:
                # Only a fresh server that falls silent again shows that the job is the cause.
                if isinstance(self.site.place, Client):
                    raise self.site.lost(silence) from silence
                self.site.stop()
                silences.append(silence)
        if silences[0].timed_out != silences[1].timed_out:
            raise self.site.lost(silences[1])
        return Response("hang" if silences[1].timed_out else "died")

    def curl(self, job: Job) -> str:
        """The job as a shell command, aimed at `serve_command`'s server or at the user's own."""
        body, _ = self.request(job)
        root = f"http://{LOOPBACK}:{REPLAY_PORT}"
        if isinstance(self.site.place, Client):
            root = self.site.place.root
        else:
            body["model"] = model_name(self.format)
        options = ["-sSN", "--noproxy", "*", "-H", "Content-Type: application/json"]
        return shlex.join(["curl", *options, root + DIALECTS[job.api].PATH, "--data-raw", json.dumps(body)])

    def scripted(self, body: JsonObject, script: list[int], suffix: int | None = None) -> JsonObject:
        """The request, with the script placed so that it starts REACH tokens before the prompt ends."""
        room = REACH - (self._suffix(body) if suffix is None else suffix)
        if len(script) > room:
            raise DiscardError("the script is too long")
        padded = script + [self.pieces.added[self.pieces.stop[0]]] * (room - len(script))
        twins = "".join(self.pieces.twins[token] for token in padded)
        # A few tokens to spare, or a server would report that the stop token hit the limit.
        return DIALECTS["chat"].extended(body, twins, len(script) + 8)

    def spoken(self, script: list[int]) -> str:
        """The script's text before its stop token."""
        text = self.pieces.text(script)
        last = self.pieces.text(script[-1:])
        return text.removesuffix(last) if last in self.pieces.stop else text

    def _run(self, job: Job) -> Response:
        body, script = self.request(job)
        whole = _without(self.request(_as_chat(job))[0], *_DELIVERY)
        if whole != self._verified:
            self.verify(whole, script)
            self._verified = whole
        if job.api != "chat":
            self._require_sighting(job)
        # A parser that raises drops the stream each time, while as long a reply in plain letters arrives.
        for _ in range(_BREAKS_TO_BLAME - 1):
            if (response := self.ask(body, job.api)).error != BROKE_OFF:
                return response
            letters = list(islice(cycle(_RULER.encode()), len(script)))
            if self.ask(self._saying(job, letters), job.api).error == BROKE_OFF:
                raise self._out_of_reach("cuts its replies short")
        return self.ask(body, job.api)

    def _saying(self, job: Job, letters: list[int]) -> JsonObject:
        """The job's request with a script that no parser or grammar can mind."""
        free = replace(job, body=_without(job.body, "tool_choice", "stop"))
        as_chat = self.express(_without(_as_chat(job).body, "tool_choice", "stop"))
        return self._in_own_api(free, self.scripted(as_chat, letters))

    def _in_own_api(self, job: Job, scripted: JsonObject) -> JsonObject:
        """The job's request, with the script and the limit that its chat twin was given."""
        if job.as_chat is None:
            return scripted
        twins = scripted["messages"][-1]["content"].removeprefix(job.as_chat["messages"][-1]["content"])
        return self.express_in(job.api, DIALECTS[job.api].extended(job.body, twins, scripted["max_tokens"]))

    def _require_sighting(self, job: Job) -> None:
        """The script is placed for chat's prompt. It comes out only if this API's prompt ends alike."""
        chat = _as_chat(job).body
        shape = json.dumps(
            [job.api, chat.get("chat_template_kwargs"), "tools" in chat, chat["messages"][-1]["role"]]
        )
        if shape not in self._sighted:
            answer = self.send(
                DIALECTS[job.api].PATH, {**self._saying(job, list(_SIGHTING)), "stream": False}
            )
            [reply] = DIALECTS[job.api].read(Response(body=accepted(answer)), Request())
            self._sighted[shape] = (
                self.pieces.visible(reply.reasoning + reply.content).strip().encode() == _SIGHTING
            )
        if not self._sighted[shape]:
            raise DiscardError(f"the server's prompt for {job.api} does not end as its prompt for chat does")

    def _token_at(self, job: Job, position: int) -> int | None:
        """Which of the job's tokens a position in the script falls in."""
        ids = [token for delta in job.deltas for token in delta]
        for count in range(1, len(ids) + 1):
            with suppress(DiscardError):
                if len(self.pieces.translate(self.format, ids[:count])) > position:
                    return count - 1
        return None

    def request(self, job: Job) -> tuple[JsonObject, list[int]]:
        """The body that makes the model emit the job, and the script that it spells."""
        script = self.pieces.translate(self.format, [token for delta in job.deltas for token in delta])
        stops = [at for at, token in enumerate(script) if self.pieces.text([token]) in self.pieces.stop]
        if not script or stops != ([len(script) - 1] if job.finish == "stop" else []):
            raise DiscardError("the script is empty or does not end at its stop token")
        body = self.scripted(self.express(_as_chat(job).body), script)
        if job.finish == "length":
            body["max_tokens"] = len(script)
        return self._in_own_api(job, body), script

    def _suffix(self, body: JsonObject) -> int:
        """How many tokens the template writes after the last message: the part of a ruler that is lost."""
        plain = _without(body, *_DELIVERY, "tool_choice")
        settings = _without(plain, "messages", "tools", "max_tokens")
        shape = json.dumps([settings, bool(body.get("tools")), body["messages"][-1]["role"]])
        if shape not in self._suffixes:
            said = self.say(self.scripted(plain, list(_RULER.encode()), suffix=0))
            if len(said) < 8 or not _RULER.endswith(said):
                raise DiscardError(NOT_EMITTED)
            self._suffixes[shape] = len(_RULER) - len(said)
        return self._suffixes[shape]


def rejection(answer: Answer) -> Exception:
    reason = error_text(answer.body).strip()
    kind = RefusalError if answer.status < 500 and reason else FaultError
    return kind(reason or f"HTTP {answer.status}")


def accepted(answer: Answer) -> JsonObject:
    """The body of an answer to a request that no parser reads."""
    if answer.status != 200:
        raise rejection(answer)
    if answer.broke_off(streamed=False):
        raise SilenceError(ConnectionError("the reply broke off"))
    return answer.body


def _without(body: JsonObject, *keys: str) -> JsonObject:
    return {key: value for key, value in body.items() if key not in keys}


def _as_chat(job: Job) -> Job:
    return job if job.as_chat is None else replace(job, api="chat", body=job.as_chat, as_chat=None)


def _response(answer: Answer, api: Api, streamed: bool) -> Response:
    if api != "chat" and 400 <= answer.status < 500:
        raise rejection(answer)  # Only its chat twin was known to be accepted.
    if answer.status != 200:
        return Response("raised", body=answer.body, error=_stable(error_text(answer.body)))
    if not streamed:
        if answer.broke_off(streamed):
            raise SilenceError(ConnectionError("the reply broke off"))
        if api == "chat" and "choices" not in answer.body:
            return Response("raised", error="the reply is not a chat completion")
        return Response(body=answer.body)
    errors = [event for event in answer.events if error_in(event)]
    response = Response(chunks=[event for event in answer.events if not error_in(event)])
    if errors or answer.broke_off(streamed):
        message = _stable(error_text(errors[0])) if errors else BROKE_OFF
        return replace(response, outcome="raised", error=message)
    return response


def _stable(message: str) -> str:
    """An error's message without the positions and the pieces of output that servers put into it."""
    head = re.split(r"[:\n]", message.strip(), maxsplit=1)[0]
    return re.sub(r"\d+", "N", re.sub(r"""(?<!\w)['"`].*['"`]""", "…", head))[:200] or "an error reply"
