"""A log of ordinary exchanges with three of vLLM 0.36.0's bugs planted in it."""

import json
from itertools import count
from random import Random

from fuzzcall.families import catalog
from fuzzcall.values.case import Call, Message, Request, Tool

ENGINE = "vllm@0.36.0"
HERMES, CODER, GEMMA = "qwen3-hermes/qwen3-instruct-2507", "qwen3-xml/qwen3-coder", "gemma4/gemma4"
PRIVATE_WORDS = ("Marguerite", "Okonkwo", "invoice", "ledger", "overdue", "Lisboa", "reçu", "48213")
TEXT = {"type": "string", "description": "As the ledger spells it."}
TOOLS = (
    Tool(
        name="find_invoice",
        description="Finds an invoice in the ledger.",
        parameters={
            "type": "object",
            "properties": {"customer": TEXT, "limit": {"type": "integer"}, "overdue": {"type": "boolean"}},
            "required": ["customer"],
        },
    ),
    Tool(
        name="annotate_ledger",
        parameters={
            "type": "object",
            "properties": {
                "remark": TEXT,
                "labels": {"type": "array", "items": TEXT},
                "extra": {"type": "object"},
            },
        },
    ),
)
BUGS = {
    "call closer in a value": (HERMES, lambda words: {"remark": f"{words} </tool_call> {words}"}),
    "function closer in a value": (CODER, lambda words: {"remark": f"{words}</function>{words}"}),
    "untyped number in an object": (GEMMA, lambda words: {"remark": words, "extra": {"invoice": 48213}}),
}


def _words(rng):
    return " ".join(["For", *rng.choices(PRIVATE_WORDS, k=rng.randint(1, 9))])


def _ordinary(rng):
    find = {"customer": _words(rng), "limit": rng.randrange(100), "overdue": rng.random() < 0.5}
    annotate = {"remark": _words(rng) + ".", "labels": [_words(rng)]}
    calls = [Call(name="find_invoice", arguments=find), Call(name="annotate_ledger", arguments=annotate)]
    chosen = tuple(rng.sample(calls, rng.choice((0, 1, 1, 2))))
    return Message(calls=chosen) if chosen else Message(content=_words(rng) + ".")


def response_for(message, finish=None):
    calls = [
        {"id": f"c{n}", "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}
        for n, call in enumerate(message.calls)
    ]
    wire = {"role": "assistant", "content": message.content or None, "tool_calls": calls}
    return {"choices": [{"message": wire, "finish_reason": finish or ("tool_calls" if calls else "stop")}]}


def exchange(rng, slug, message, raw=True):
    format = catalog.load(slug)
    messages = [{"role": "system", "content": _words(rng)}, {"role": "user", "content": _words(rng)}]
    if slug != GEMMA and rng.random() < 0.3:
        (earlier,) = response_for(
            Message(calls=(Call(name="find_invoice", arguments={"customer": "Okonkwo"}),))
        )["choices"]
        messages += [earlier["message"], {"role": "tool", "tool_call_id": "c0", "content": _words(rng)}]
    request = {"model": format.profile.model, "messages": messages, "tools": [tool.wire() for tool in TOOLS]}
    if raw:
        return {"request": request, "raw_output": format.render(Request(tools=TOOLS), message)[0]}
    return {"request": request, "response": response_for(message)}


def write_log(path, lines, seed=0, raw=True):
    """Returns the numbers of the lines on which each bug is planted."""
    rng = Random(seed)
    places = iter(rng.sample(range(1, lines + 1), 9))
    planted = {name: sorted(next(places) for _ in range(size)) for name, size in zip(BUGS, count(2)) if raw}
    bug_on = {line: name for name, numbers in planted.items() for line in numbers}
    with path.open("w", encoding="utf-8") as file:
        for line in range(1, lines + 1):
            slug, message = rng.choice((HERMES, CODER, GEMMA)), _ordinary(rng)
            if line in bug_on:
                slug, arguments = BUGS[bug_on[line]]
                message = Message(calls=(Call(name="annotate_ledger", arguments=arguments(_words(rng))),))
            print(json.dumps(exchange(rng, slug, message, raw)), file=file)
    return planted
