import json

import pytest

from fuzzcall.families import catalog, conversation
from fuzzcall.values.case import Call, Message, Request, Tool
from fuzzcall.values.errors import DiscardError

TOOL = Tool(
    name="look", description="Look.", parameters={"type": "object", "properties": {"at": {"type": "string"}}}
)
CALL = Call(name="look", arguments={"at": "Lyon"})
REQUEST = Request(tools=(TOOL,))
REASONED_CALL = Message(reasoning="Hmm", calls=(CALL,))


def render(slug, message, **request):
    return catalog.load(slug).render(REQUEST.but(**request), message)


@pytest.mark.parametrize("profile", [p for p in catalog.profiles() if p.renders], ids=lambda p: p.slug)
def test_every_format_renders_a_call_that_ends_in_a_declared_stop_token(profile):
    format = catalog.load(profile.slug)
    request = REQUEST.but(thinking=True)
    if profile.slug == "deepseek/v31":
        request = REQUEST
    output, stop = format.render(request, REASONED_CALL)
    assert "look" in output and "Lyon" in output
    assert "Help me." in format.prompt(request)
    ids, _ = format.encode(output + stop)
    stop_ids = json.loads((format.folder / "generation_config.json").read_text())["eos_token_id"]
    assert [each for each in ids if each in stop_ids] == ids[-1:]
    assert 0 not in stop_ids


def test_the_stop_token_is_the_one_that_the_model_would_write():
    assert render("glm/glm45", Message(calls=(CALL,)))[1] == "<|observation|>"
    assert render("glm/glm45", Message(content="Hi"))[1] == "<|user|>"
    assert render("gpt-oss/harmony", Message(calls=(CALL,)))[1] == "<|call|>"
    assert render("gpt-oss/harmony", Message(content="Hi"))[1] == "<|return|>"


@pytest.mark.parametrize("slug", ["qwen3-xml/qwen3.5", "glm/glm45", "mistral/v13-think", "gpt-oss/harmony"])
def test_a_stop_token_in_a_payload_is_discarded_not_cut(slug):
    for stop in catalog.load(slug).stop_tokens:
        for message in (
            Message(content=f"a{stop}"),
            Message(reasoning=f"a{stop}b", content="c"),
            Message(calls=(Call(name="look", arguments={"at": [stop]}),)),
            Message(calls=(Call(name="look", arguments={stop: 1}),)),
        ):
            with pytest.raises(DiscardError, match="stop token"):
                render(slug, message)


def test_a_stop_token_that_a_payload_completes_is_discarded():
    # The template closes a key with `>`.
    call = Call(name="look", arguments={"<|im_end|": "a"})
    with pytest.raises(DiscardError, match="stops before its end"):
        render("qwen3-xml/qwen3-coder", Message(calls=(call,)))


def test_a_second_harmony_call_comes_after_the_stop_token():
    with pytest.raises(DiscardError, match="stops before its end"):
        render("gpt-oss/harmony", Message(calls=(CALL, CALL)))


def test_a_turn_that_does_not_extend_the_prompt_is_discarded():
    with pytest.raises(DiscardError, match="extend the prompt"):
        render("deepseek/v31", REASONED_CALL, thinking=True)


def test_content_cannot_stand_in_for_the_end_of_the_prompt():
    with pytest.raises(DiscardError, match="extend the prompt"):
        render("minimax/m2", Message(content="<think>\nHi"))


def test_gemma_answers_after_the_empty_thought_in_its_prompt():
    assert render("gemma4/gemma4", Message(content="Hi"), thinking=False) == ("Hi", "<turn|>")
    with pytest.raises(DiscardError):
        render("gemma4/gemma4", REASONED_CALL, thinking=False)


def test_mistral_writes_no_call_id_but_history_does():
    assert render("mistral/v11", Message(calls=(CALL,)))[0] == '[TOOL_CALLS]look[ARGS]{"at": "Lyon"}'
    assert "[CALL_ID]call00000" in catalog.load("mistral/v11").prompt(REQUEST.but(history=(REASONED_CALL,)))


def test_output_that_depends_on_history_is_rendered_with_it():
    assert "functions.look:1" in render("kimi/k2.6", REASONED_CALL, history=(REASONED_CALL,))[0]


@pytest.mark.parametrize(
    ("slug", "request_changes", "message", "reason"),
    [
        ("llama/llama3-json", {}, Message(calls=(CALL, CALL)), "template raises"),
        ("llama/llama3-json", {"history": (Message(calls=(CALL, CALL)),)}, REASONED_CALL, "template raises"),
        ("deepseek/v3", {"history": (REASONED_CALL,)}, REASONED_CALL, "earlier call"),
        ("mistral/v13", {"tools": (TOOL.but(name="a.b"),)}, Message(content="Hi"), "tool's name"),
        ("mistral/v3", {}, Message(content="a▁b"), "tokenizer"),
        ("seed-oss/seed-oss", {}, Message(content="Hi"), "always reasons"),
        ("llama/llama4-pythonic", {}, REASONED_CALL, "no renderer"),
    ],
)
def test_what_cannot_happen_is_discarded(slug, request_changes, message, reason):
    with pytest.raises(DiscardError, match=reason):
        render(slug, message, **request_changes)


def test_history_answers_every_call_by_its_id():
    history = (Message(calls=(CALL, CALL)), Message(content="Hi"), REASONED_CALL)
    messages = conversation.messages(REQUEST.but(history=history), catalog.load("kimi/k2-instruct"))
    asked = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert asked == ["functions.look:0", "functions.look:1", "functions.look:2"]
    assert [message["tool_call_id"] for message in messages if message["role"] == "tool"] == asked
    assert messages[-1]["role"] == "user"
