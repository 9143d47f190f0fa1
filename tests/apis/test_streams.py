"""Reading Messages and Responses, on streams that are right but for one change."""

import copy

import pytest

from fuzzcall.apis.chat import accumulate
from fuzzcall.apis.dialects import DIALECTS
from fuzzcall.apis.sdk import sdk_error
from fuzzcall.values.case import Call, Message, Request, Tool
from fuzzcall.values.exchange import Response

MEANT = Message(content="Hi", calls=(Call(name="f", arguments={"a": 1}),))
REQUEST = Request(tools=(Tool(name="f"),))


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


USAGE = {"input_tokens": 1, "output_tokens": 1}
MESSAGES = [
    {"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": USAGE}},
    *block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Hi"}),
    *block(
        1,
        {"type": "tool_use", "id": "c", "name": "f", "input": {}},
        *({"type": "input_json_delta", "partial_json": text} for text in ('{"a": 1', "}")),
    ),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": USAGE},
    {"type": "message_stop"},
]

PART = {"type": "output_text", "text": "Hi", "annotations": []}
SAID = {"type": "message", "id": "m", "role": "assistant", "content": [PART]}
CALLED = {"type": "function_call", "id": "i", "call_id": "c", "name": "f", "arguments": '{"a": 1}'}
IN_TEXT = {"output_index": 0, "item_id": "m", "content_index": 0}
RESPONSES = [
    {"type": f"response.{kind}", "sequence_number": number, **fields}
    for number, (kind, fields) in enumerate(
        [
            ("created", {"response": {"id": "r", "output": []}}),
            ("output_item.added", {"output_index": 0, "item": SAID | {"content": []}}),
            ("content_part.added", IN_TEXT | {"part": PART | {"text": ""}}),
            ("output_text.delta", IN_TEXT | {"delta": "Hi"}),
            ("output_item.done", {"output_index": 0, "item": SAID}),
            ("output_item.added", {"output_index": 1, "item": CALLED | {"arguments": ""}}),
            ("function_call_arguments.delta", {"output_index": 1, "item_id": "i", "delta": '{"a": 1}'}),
            ("output_item.done", {"output_index": 1, "item": CALLED}),
            ("completed", {"response": {"id": "r", "status": "completed", "output": [SAID, CALLED]}}),
        ]
    )
]
STREAMS = {"messages": MESSAGES, "responses": RESPONSES}


def read(api, events):
    [reply] = DIALECTS[api].read(Response(chunks=events), REQUEST)
    return reply


def changed(api, places, fields):
    """`fields` of None drops the events."""
    events = copy.deepcopy(STREAMS[api])
    return [e | fields if at in places else e for at, e in enumerate(events) if fields or at not in places]


@pytest.mark.parametrize("api", STREAMS)
def test_a_right_stream_is_read_by_fuzzcall_and_by_the_sdk(api):
    reply = read(api, STREAMS[api])
    assert (reply.message, reply.finish, reply.faults) == (MEANT, "tool_calls", ())
    assert sdk_error(api, STREAMS[api]) == ""


def final(*output):
    return {"response": {"id": "r", "status": "completed", "output": list(output)}}


@pytest.mark.parametrize(
    ("api", "places", "fields", "fault"),
    [
        ("messages", [3], None, "event_order"),
        ("messages", [9], None, "event_order"),
        ("messages", [4, 5, 6, 7], {"index": 2}, "event_index"),
        ("messages", [2], {"sse_event": ""}, "missing_field"),
        ("responses", [5, 6, 7], {"output_index": 0}, "event_index"),
        ("responses", [6], {"item_id": "other"}, "event_ids"),
        ("responses", [6], None, "deltas_differ"),
        ("responses", [7], None, "event_order"),
        ("responses", [3], {"output_index": None}, "missing_field"),
        ("responses", [8], final(SAID), "final_differs"),
        ("responses", [8], final(SAID, CALLED | {"call_id": "other"}), "event_ids"),
    ],
)
def test_one_change_gives_one_fault(api, places, fields, fault):
    assert read(api, changed(api, places, fields)).faults == (fault,)


def test_the_sdk_raises_on_an_index_that_is_used_twice():
    assert "index" in sdk_error("responses", changed("responses", [5, 6, 7], {"output_index": 0}))


def test_arguments_that_the_sdk_would_complete_stay_cut():
    events = changed("messages", [6], None)
    assert (sdk_error("messages", events), read("messages", events).calls[0].arguments) == ("", None)


@pytest.mark.parametrize("api", STREAMS)
def test_no_stream_that_lacks_an_event_or_a_field_makes_the_reader_raise(api):
    for at, event in enumerate(STREAMS[api]):
        assert read(api, changed(api, [at], None)).outcome == "answered"
        for key in event:
            assert read(api, changed(api, [at], {key: None})).outcome == "answered"


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [({"id": "c", "type": "function"}, {"id": "c"}, "id_repeated"), ({"id": "c"}, {}, "missing_field")],
)
def test_a_chat_stream_sends_a_calls_id_once_and_its_type(first, second, fault):
    pieces = [first | {"function": {"name": "f"}}, second | {"function": {"arguments": "{}"}}]
    chunks = [{"choices": [{"delta": {"tool_calls": [piece | {"index": 0}]}}]} for piece in pieces]
    assert accumulate(Response(chunks=chunks))[0].faults == (fault,)
