"""Reading a response as an OpenAI client does."""

from dataclasses import dataclass, field

from fuzzcall.values.arguments import strict_object
from fuzzcall.values.base import JsonObject
from fuzzcall.values.exchange import Response
from fuzzcall.values.reply import ProtocolFault, Reply, ReplyCall


@dataclass
class _Call:
    id: str = ""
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
    faults: set[ProtocolFault] = field(default_factory=set)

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
                if call.id not in ("", piece["id"]):
                    self.faults.add("call_id")
                call.id = piece["id"]
            if function.get("name"):
                call.names.append(str(function["name"]))
            call.arguments.append(str(function.get("arguments") or ""))

    def reply(self, response: Response) -> Reply:
        calls = list(self.calls.values())
        ids = {call.id for call in calls} - {""}
        faults = set(self.faults)
        if list(self.calls) != list(range(len(calls))):
            faults.add("call_index")
        if len(ids) < len(calls):
            faults.add("call_id")
        if any(len(call.names) > 1 for call in calls):
            faults.add("name_repeated")
        return Reply(
            outcome=response.outcome,
            reasoning="".join(self.reasoning),
            content="".join(self.content),
            calls=tuple(call.finished() for call in calls),
            finish=self.finish,
            faults=tuple(sorted(faults)),
            error=response.error,
            site=response.site,
            by_accident=response.by_accident,
        )


def accumulate(response: Response, n: int = 1) -> list[Reply]:
    """One reply for each of the `n` choices that were asked for."""
    choices = [_Choice() for _ in range(n)]
    streamed = response.chunks is not None
    for body in response.chunks or [response.body or {}]:
        for choice in body.get("choices") or ():
            index = choice.get("index") or 0
            if index < n:
                choices[index].add(choice, streamed)
    return [choice.reply(response) for choice in choices]
