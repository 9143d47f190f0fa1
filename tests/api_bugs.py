"""The known bugs that need another API, a conversation or a grammar, as cases.

The files give raw output. Each entry here adds the message that it stands for, and what makes its control.
"""

import json
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from fuzzcall.families import catalog
from fuzzcall.families.recognise import recognise
from fuzzcall.store.chat import asked_by
from fuzzcall.store.tool_shapes import as_functions, tool_of
from fuzzcall.strategies.rewrite import with_delivery, with_request
from fuzzcall.values.case import Call, Delivery, Message, Raw, RawCase, RenderedCase, Request
from fuzzcall.values.finding import Aim

WEATHER = Call(name="get_weather", arguments={"city": "Paris", "days": 3})
STOW = Call(name="stow", arguments={"item": "kelp"})
TWICE = Message(calls=(WEATHER, WEATHER))
BUSY = Message(reasoning="Hm.", content="Let me look.", calls=(WEATHER,))
SUNNY = Message(reasoning="Hm.", content="It is sunny and warm.")


def f(reasoning="", **arguments):
    return Message(reasoning=reasoning, calls=(Call(name="f", arguments=arguments),))


def schema(keywords):
    return {"parameters": {"type": "object", "properties": {"a": keywords}, "required": ["a"]}}


CHAT, WHOLE = {"api": "chat"}, {"stream": False}
# For each input: its message, the symptom that it shows, and how its control differs from it.
ENTRIES = {
    "vllm-responses-stream-dies-when-delta-spans-call-end": (TWICE.but(content="On it."), "raised", CHAT),
    "vllm-responses-history-splits-one-turn-in-two": (
        TWICE.but(content="On it."),
        "prompt_changes_turn",
        WHOLE,
    ),
    "vllm-responses-harmony-cut-call-completed": (
        Message(calls=(WEATHER,)),
        "cut_call_completed",
        {
            "format": "kimi/k2.6",
            "thinking": False,
            "output": "<|tool_calls_section_begin|><|tool_call_begin|>"
            'functions.get_weather:0<|tool_call_argument_begin|>{"city": "Paris',
        },
    ),
    "sglang-messages-stream-drops-arguments": (TWICE, "invalid_arguments", CHAT),
    "sglang-responses-drops-namespace-tools": (
        Message(calls=(WEATHER.but(name="mcp__w__get_weather"),)),
        "prompt_lacks_tool",
        {"engine": "vllm"},
    ),
    "sglang-responses-harmony-drops-custom-tools": (
        Message(calls=(Call(name="apply_patch", arguments={"input": "x"}),)),
        "prompt_lacks_tool",
        {"format": "qwen3-xml/qwen3.5", "output": None},
    ),
    "sglang-messages-thinking-without-signature": (
        SUNNY.but(content="Hi."),
        "missing_field",
        {"engine": "vllm"},
    ),
    "transformers-responses-stream-repeats-message-and-index": (BUSY, "event_index", WHOLE),
    "ollama-responses-cut-is-completed": (SUNNY, "finish_reason", CHAT),
    "ollama-responses-stream-reuses-output-index": (
        TWICE.but(reasoning="Hm."),
        "event_index",
        {"message": BUSY.but(content=""), "output": None},
    ),
    "llama-server-responses-cut-is-completed": (SUNNY, "finish_reason", CHAT),
    "llama-server-responses-events-lack-output-index": (SUNNY, "missing_field", WHOLE),
    "llama-server-messages-blocks-overlap": (
        BUSY,
        "event_order",
        {"message": Message(content="Hi."), "thinking": False, "output": None},
    ),
    "grammar-qwen-xml-rejects-no-argument-call": (f(), "grammar_restyles", {}),
    "grammar-qwen3.5-rejects-True-and-None": (f(a=True), "grammar_rejects", {}),
    "grammar-qwen-required-rejects-blank-line-after-thinking": (
        f("Hm.", a="x"),
        "grammar_restyles",
        {"message": f(a="x"), "thinking": False},
    ),
    "grammar-xml-array-without-items-must-be-empty": (
        f(a=[1]),
        "grammar_rejects",
        schema({"type": "array", "items": {"type": "integer"}}),
    ),
    "grammar-length-bound-forbids-escapes": (
        f(a='say "hi"\nnow'),
        "grammar_rejects",
        schema({"type": "string"}),
    ),
    "grammar-pattern-is-anchored-at-both-ends": (
        f(a="https://a.b/c"),
        "grammar_rejects",
        schema({"type": "string", "pattern": "^https?://.*"}),
    ),
    "grammar-glm-default-forbids-think-tag-in-argument": (
        f(a="strip <think> tags"),
        "grammar_rejects",
        {"strict": True},
    ),
    "grammar-sglang-qwen25-rejects-every-template-call": (f(a="x"), "grammar_restyles", {}),
    "grammar-sglang-gpt-oss-rejects-start-after-reasoning": (f("Hm.", a="x"), "grammar_rejects", {}),
    "grammar-llamacpp-rejects-declared-order": (f(a="x", b=3), "grammar_restyles", {}),
    "ollama-18284": (Message(calls=(STOW.but(name="hold.stow"),)), "wrong_item", None),
    "llamacpp-28429": (
        Message(calls=(Call(name="put", arguments={"色": "red", "形": "round"}),)),
        "grammar_rejects",
        None,
    ),
    "vllm-53363": (Message(content="No tool needed."), "choice_unenforced", None),
    "vllm-50015": (Message(reasoning="The moss is stowed.", content="Done."), "moved_text", None),
}
POLICY = "grammar_restyles"
SAMPLED = ("grammar-allows-padding-that-parser-keeps", "grammar-allows-spelt-marker-that-parser-misses")
"""Only sampling from a grammar finds these."""


@dataclass(frozen=True)
class Input:
    aim: Aim
    case: object
    mode: str


def records():
    files = (
        Path(__file__).parent / "data" / name
        for name in ("api-bugs.jsonl", "reported.jsonl", "reported-apis.jsonl")
    )
    lines = (json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines())
    return {record["id"]: record for record in lines if record["id"] in ENTRIES}


def _request(record, changes):
    settings = record.get("settings") or record["request"]
    listed = (each.get("function", each) for each in record["tools"])
    tools = tuple(tool_of(each, "") for entry in listed for each in as_functions(entry, record["raw_output"]))
    if "parameters" in changes:
        tools = (tools[0].but(parameters=changes["parameters"]),)
    turns = asked_by({"messages": settings.get("messages", [])}, (), "").request.messages
    return Request(
        tools=tools,
        tool_choice="required" if settings.get("tool_choice") == "required" else "auto",
        thinking=changes.get("thinking", settings.get("chat_template_kwargs", {}).get("enable_thinking")),
        messages=turns if len(turns) > 1 else (),
        api=changes.get("api", record["api"].split()[0]),
        strict=changes.get("strict", bool(settings.get("strict"))),
    )


def _built(record, changes):
    settings, name = record.get("settings", {}), record["id"]
    engine = changes.get("engine", record["engine"])
    pinned = engine == record["engine"] and engine in ("vllm", "sglang", "transformers", "llamacpp")
    aim = Aim(
        engine=f"{engine}@{record['version']}" if pinned else engine,
        format=changes.get("format", record["format"]),
    )
    format, request = catalog.load(aim.format), _request(record, changes)
    message = changes.get("message", ENTRIES[name][0])
    text = changes.get("output", record["raw_output"])
    if (
        text is None or name == "sglang-responses-drops-namespace-tools"
    ):  # Its output leaves the namespace out.
        text = format.render(request, message)[0]
    for stop in format.stop_tokens:
        text = text.removesuffix(stop)
    raw = Raw(text=text, truncated="token_limit" in settings)
    case = recognise(format, RawCase(request=request, message=message, raw=raw))
    if name == "vllm-50015":  # No template writes a turn that stops inside its thought, so it is cut there.
        cut = Delivery(cut=len(format.encode(text)[0]) - 1)
        case = RenderedCase(request=request, message=message, delivery=cut)
    if request.forces_call and not message.calls:
        case = RenderedCase(request=request, message=message)
    case = with_delivery(with_request(case, follow_up="history" in name), guided=name.startswith("grammar"))
    if record["deltas"]:
        ends = format.encode(text)[1]
        splits = (ends.index(end) + 1 for end in accumulate(map(len, record["deltas"][:-2])))
        case = with_delivery(case, splits=tuple(splits))
    return Input(aim, case, "stream" if changes.get("stream", settings.get("stream")) else "whole")


def bug(record):
    return _built(record, {})


def control(record):
    """A grammar's control states its own output."""
    changes = ENTRIES[record["id"]][2]
    stated = {"output": next(iter(record["control"].values()))} if record["id"].startswith("grammar") else {}
    return _built(record, stated | changes)
