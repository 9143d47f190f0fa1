"""OpenAI's Chat Completions API."""

from dataclasses import dataclass, field

from fuzzcall.apis.reading import Faults, reply_of
from fuzzcall.values.arguments import strict_object
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Request
from fuzzcall.values.exchange import Response
from fuzzcall.values.reply import Reply, ReplyCall

PATH = "/v1/chat/completions"


@dataclass
class _Call:
    id: str = ""
    typed: bool = False
    names: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)

    def finished(self) -> ReplyCall:
        text = "".join(self.arguments)
        return ReplyCall(name="".join(self.names), text=text, arguments=strict_object(text), id=self.id)


@dataclass
class _Choice:
    reasoning: list[str] = field(default_factory=list)
    content: list[str] = field(default_factory=list)
    calls: dict[object, _Call] = field(default_factory=dict)
    finish: str | None = None
    faults: Faults = field(default_factory=Faults)

    def add(self, choice: JsonObject, streamed: bool) -> None:
        part = choice.get("delta" if streamed else "message") or {}
        self.reasoning.append(part.get("reasoning_content") or part.get("reasoning") or "")
        self.content.append(part.get("content") or "")
        self.finish = choice.get("finish_reason") or self.finish
        for position, piece in enumerate(part.get("tool_calls") or ()):
            # An unstreamed reply needs no index, so whatever it holds there is ignored.
            call = self.calls.setdefault(piece.get("index") if streamed else position, _Call())
            function = piece.get("function") or {}
            if piece.get("id"):
                if call.id:
                    self.faults.note("id_repeated" if call.id == piece["id"] else "call_id")
                call.id = piece["id"]
            call.typed |= not streamed or piece.get("type") == "function"
            if function.get("name"):
                call.names.append(str(function["name"]))
            call.arguments.append(str(function.get("arguments") or ""))

    def reply(self, response: Response) -> Reply:
        calls = list(self.calls.values())
        faults = self.faults
        if list(self.calls) != list(range(len(calls))):
            faults.note("call_index")
        faults.require_distinct([call.id for call in calls])
        if any(len(call.names) > 1 for call in calls):
            faults.note("name_repeated")
        if not all(call.typed for call in calls):
            faults.note("missing_field", "a tool call has no type")
        return reply_of(
            response,
            faults,
            reasoning="".join(self.reasoning),
            content="".join(self.content),
            calls=tuple(call.finished() for call in calls),
            finish=self.finish,
        )


def accumulate(response: Response, n: int = 1) -> list[Reply]:
    """One reply for each of the `n` choices that were asked for."""
    choices = [_Choice() for _ in range(n)]
    streamed = response.chunks is not None
    for sent in response.chunks or [response.body or {}]:
        for choice in sent.get("choices") or ():
            index = choice.get("index") or 0
            if index < n:
                choices[index].add(choice, streamed)
    return [choice.reply(response) for choice in choices]


def read(response: Response, request: Request) -> list[Reply]:
    return accumulate(response, request.n)


def _under_both_names(message: JsonObject) -> JsonObject:
    """Engines differ in the field from which they read an earlier turn's reasoning."""
    return (
        {**message, "reasoning": message["reasoning_content"]} if "reasoning_content" in message else message
    )


def body(as_chat: JsonObject, request: Request) -> JsonObject:
    written = {**as_chat, "messages": list(map(_under_both_names, as_chat["messages"]))}
    if request.strict and request.tools:
        written["tools"] = [
            {**tool, "function": {**tool["function"], "strict": True}} for tool in as_chat["tools"]
        ]
    return written


def extended(body: JsonObject, text: str, limit: int) -> JsonObject:
    *earlier, last = body["messages"]
    content = (last.get("content") or "") + text
    return {**body, "messages": [*earlier, {**last, "content": content}], "max_tokens": limit}


def continued(body: JsonObject, response: Response, results: list[str]) -> JsonObject:
    [reply] = accumulate(response)
    turn: JsonObject = {"role": "assistant", "content": reply.content or None}
    if reply.reasoning:
        turn["reasoning_content"] = reply.reasoning
    answer = []
    for call, text in zip(reply.calls, results, strict=False):
        function = {"name": call.name, "arguments": call.text}
        turn.setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function})
        answer.append({"role": "tool", "tool_call_id": call.id, "name": call.name, "content": text})
    answer = answer or [{"role": "user", "content": results[0]}]
    return {**body, "messages": [*body["messages"], _under_both_names(turn), *answer]}
