"""The labelled inputs in `tests/data/`, as cases that a target can run."""

import json
from contextlib import suppress
from itertools import accumulate
from os.path import commonprefix
from pathlib import Path

from fuzzcall.families.output import produce
from fuzzcall.strategies.rewrite import with_plain_schemas, with_request
from fuzzcall.values.arguments import rebuild
from fuzzcall.values.case import Call, Delivery, Message, Raw, RawCase, RenderedCase, Request, Tool
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.finding import Aim


def _records(name):
    lines = (Path(__file__).parent / "data" / name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


KNOWN_BUGS = _records("known-bugs.jsonl")
FALSE_ALARMS = _records("false-alarms.jsonl")


def aim_of(record, version):
    return Aim(
        engine=f"{record['engine']}@{version}",
        format=f"{record['family']}/{record['format']}",
        tool_parser=record["tool_parser"],
        reasoning_parser=record.get("reasoning_parser"),
    )


def _request(record):
    tools = tuple(Tool(**tool["function"]) for tool in record["tools"] or ())
    return Request(tools=tools, thinking=record["thinking"] if record["chat_template_kwargs"] else None)


def _message(answer):
    return answer and Message(
        reasoning=answer["reasoning_content"] or "",
        content=answer["content"] or "",
        calls=tuple(Call(**call) for call in answer["tool_calls"]),
    )


def _rendered(format, request, message, text):
    """The case whose message renders to this text, if this one does."""
    case = message and RenderedCase(request=request, message=message)
    with suppress(DiscardError, UnsupportedError):
        if case and produce(format, case).text == text:
            return case
    return None


def _imported(record, format, message, text):
    stop_token = record.get("stop_token")
    # One record was made with another model's tokenizer, and names that one's stop token.
    raw = Raw(
        text=text,
        stop_token=stop_token if stop_token in format.added_tokens else None,
        truncated=record["truncated"],
    )
    return RawCase(request=_request(record), message=message, raw=raw)


def _delivery(record, output):
    splits = () if record["mode"] == "one" else None
    if record["mode"] == "custom":
        # The chunks were cut with the vendor's tokenizer. Each cut moves on to the end of a token of ours.
        cuts = list(accumulate(map(len, record["chunks"])))[:-1]
        splits = tuple(sorted({sum(end < cut for end in output.ends) + 1 for cut in cuts}))
    return Delivery(splits=splits, stop_with_last=record["stop_in_last_chunk"])


def failing_case(record, format):
    message, text = _message(record["expected"]), record["raw_output"]
    case = _rendered(format, _request(record), message, text) or _imported(record, format, message, text)
    return case.but(delivery=_delivery(record, produce(format, case)))


def _changed_like(message, before, after):
    """The message, with the one stretch replaced in which two outputs differ."""
    start = len(commonprefix([before, after]))
    end = len(commonprefix([before[start:][::-1], after[start:][::-1]]))
    old, new = before[start : len(before) - end], after[start : len(after) - end]

    def change(value):
        return value.replace(old, new, 1) if old and isinstance(value, str) else value

    calls = tuple(call.but(arguments=rebuild(call.arguments, change)) for call in message.calls)
    return Message(reasoning=change(message.reasoning), content=change(message.content), calls=calls)


def control_case(record, format):
    """The nearest input that passes. A record gives its output but not its answer, so that may be unknown."""
    message, text = _message(record["expected"]), record["control_raw_output"]
    if message is None:
        case = _imported(record, format, None, text)
        # With the same output, what differs is that a tool is on offer.
        return with_request(case, tools=case.request.tools or (Tool(name="stow"),))
    if text == record["raw_output"]:
        # Then the delivery, the schema or the other tools are what differs.
        case = with_plain_schemas(failing_case(record, format).but(delivery=Delivery()))
        called = {call.name for call in message.calls}
        return with_request(case, tools=tuple(tool for tool in case.request.tools if tool.name in called))
    for meant in (message, _changed_like(message, record["raw_output"], text), message.but(content="")):
        if case := _rendered(format, _request(record), meant, text):
            return case
    return _imported(
        {**record, "truncated": record["truncated"] and record["raw_output"].startswith(text)},
        format,
        None,
        text,
    )


def false_alarm_case(record):
    """The message that was meant. Producing it may raise DiscardError, which is no report either."""
    return RenderedCase(request=_request(record), message=_message(record["intended"]))
