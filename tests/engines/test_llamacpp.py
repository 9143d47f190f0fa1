import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from fuzzcall.engines import llamacpp
from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.llamacpp.sources import Fingerprints, locate
from fuzzcall.families import catalog, conversation
from fuzzcall.families.assemble import assemble
from fuzzcall.values.case import Call, Message, Request, Tool
from fuzzcall.values.errors import FuzzcallError, UnsupportedError
from fuzzcall.values.exchange import Job

QWEN = "qwen3-hermes/qwen3-instruct-2507"
TOOL = Tool(name="f", parameters={"type": "object", "properties": {"a": {"type": "string"}}})
REQUEST = Request(tools=(TOOL,))
CALL = Message(calls=(Call(name="f", arguments={"a": "é😀"}),))


@pytest.fixture(scope="module")
def engine():
    with closing(llamacpp.start(None, print)) as started:
        yield started


def ask(engine, slug, output, *, request=REQUEST, cut=None, guided=True, **settings):
    format = catalog.load(slug)
    is_text = isinstance(output, str)
    ids, _ = format.encode(
        output + format.stop_tokens[0] if is_text else "".join(format.render(request, output))
    )
    body = {
        "messages": conversation.messages(request, format),
        "tools": [TOOL.wire()],
        "chat_template_kwargs": format.template_kwargs(request.thinking),
        **settings,
    }
    job = Job(body, [[token] for token in ids[:cut]], "stop" if cut is None else "length", guided=guided)
    return engine.open(format, Parsers()).run(job)


def choice(response):
    assert response.outcome == "answered", response.error
    return response.body["choices"][0]


def deltas(response):
    return [chunk["choices"][0]["delta"] for chunk in response.chunks]


@pytest.mark.parametrize(
    ("slug", "parser"),
    [
        (QWEN, "autoparser-qwen3-hermes"),
        ("qwen3-xml/qwen3-coder", "qwen3-coder"),
        ("gemma4/gemma4", "gemma4"),
        ("gpt-oss/harmony", "gpt-oss"),
        ("deepseek/v4", "deepseek-v3.2"),
        ("mistral/v13-think", "ministral"),
    ],
)
def test_a_call_is_read_whole_and_streamed(engine, slug, parser):
    assert engine.open(catalog.load(slug), Parsers()).parsers == Parsers(tool=parser)
    request = REQUEST.but(history=(CALL,), thinking=False)

    whole = choice(ask(engine, slug, CALL, request=request))
    (call,) = whole["message"]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"a": "é😀"}
    assert (call["function"]["name"], whole["message"]["content"]) == ("f", "")
    assert whole["finish_reason"] == "tool_calls"

    stream = ask(engine, slug, CALL, request=request, stream=True)
    parts = [part["function"] for delta in deltas(stream) for part in delta.get("tool_calls", ())]
    assert "".join(part.get("arguments", "") for part in parts) == call["function"]["arguments"]
    assert stream.chunks[-1]["choices"][0]["finish_reason"] == "tool_calls"


def test_a_partial_character_is_held_back(engine):
    assert [delta.get("content") for delta in deltas(ask(engine, QWEN, "a😀", stream=True))] == [
        None,
        "a",
        "😀",
        None,
    ]


def test_a_control_token_that_the_parser_does_not_preserve_is_dropped(engine):
    reply = choice(ask(engine, QWEN, "a<|im_start|>b"))
    assert (reply["message"]["content"], reply["finish_reason"]) == ("ab", "stop")


def test_cut_output_finishes_with_length(engine):
    reply = choice(ask(engine, QWEN, "1234", cut=2))
    assert (reply["message"]["content"], reply["finish_reason"]) == ("12", "length")


def test_tool_choice_none_reads_no_call(engine):
    assert "tool_calls" not in choice(ask(engine, QWEN, CALL, tool_choice="none"))["message"]


@pytest.mark.parametrize(("thinking", "field"), [(True, "reasoning_content"), (False, "content")])
def test_template_kwargs_reach_the_parser(engine, thinking, field):
    reply = choice(ask(engine, "qwen3-xml/qwen3.5", "Hm", request=REQUEST.but(thinking=thinking)))
    assert reply["message"][field] == "Hm"


def test_the_start_of_a_templates_stop_string_is_held_until_the_turn_ends(engine):
    request = REQUEST.but(thinking=False)
    stream = ask(engine, "laguna/xs-2.1", "a</", request=request, stream=True)
    assert [delta["content"] for delta in deltas(stream) if delta.get("content")] == ["a", "</"]


@pytest.mark.parametrize("stream", [False, True])
def test_mistral_small_calls_raise_with_the_real_eos(engine, stream):
    response = ask(engine, "mistral/v11", CALL, stream=stream, guided=False)
    assert response.outcome == "raised"
    assert response.error == "The model produced output that does not match the expected peg-native format"


@pytest.mark.parametrize("slug", ["deepseek/v3", "deepseek/v31", "mistral/v3", "mistral/nemo", "mistral/v11"])
def test_the_grammar_of_these_templates_forbids_a_plain_call(engine, slug):
    assert ask(engine, slug, CALL).error == "the request's grammar forbids this output"
    assert choice(ask(engine, slug, Message(content="Hi")))["message"]["content"].strip() == "Hi"


def test_the_grammar_holds_once_a_call_starts_or_is_required(engine):
    undeclared = Message(calls=(Call(name="g"),))
    assert ask(engine, QWEN, undeclared).outcome == "diverted"
    assert ask(engine, QWEN, undeclared, guided=False).outcome != "diverted"
    assert ask(engine, QWEN, "Hi", tool_choice="required").outcome == "diverted"
    assert choice(ask(engine, QWEN, CALL, tool_choice="required"))["finish_reason"] == "tool_calls"


def test_a_bad_request_is_refused(engine):
    response = ask(engine, QWEN, "a", messages=[{"role": "user"}])
    assert (response.outcome, response.error) == (
        "refused",
        "All non-assistant messages must contain 'content'",
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"stop": ["x"]},
        {"n": 2},
        {"tool_choice": {"type": "function", "function": {"name": "f"}}},
        {"cut": 0},
    ],
)
def test_what_the_bridge_cannot_reproduce_is_diverted(engine, settings):
    assert ask(engine, QWEN, CALL, **settings).outcome == "diverted"


def test_output_that_goes_on_after_an_end_of_turn_is_diverted(engine):
    assert ask(engine, QWEN, "a<|endoftext|>b").outcome == "diverted"


@pytest.mark.parametrize(
    ("template", "reason"), [(None, "has none"), ("{% if %}", "cannot load .*: (?!std::)")]
)
def test_a_format_without_a_usable_template_is_unsupported(engine, tmp_path, template, reason):
    format = assemble(catalog.load(QWEN).profile)
    format.folder = shutil.copytree(
        format.folder, tmp_path / "model", ignore=shutil.ignore_patterns("*.jinja")
    )
    if template:
        (format.folder / "chat_template.jinja").write_text(template)
    with pytest.raises(UnsupportedError, match=reason):
        engine.open(format, Parsers())


@pytest.fixture
def checkout(tmp_path):
    return shutil.copytree(locate(None).root, tmp_path / "llama.cpp")


def test_an_edit_in_a_checkout_takes_effect(checkout):
    file = checkout / "tools/server/server-task.cpp"
    file.write_text(file.read_text().replace('"chat.completion"', '"edited"'))
    with closing(llamacpp.start(str(checkout), print)) as edited:
        assert edited.version.endswith("+checkout")
        assert ask(edited, QWEN, "a").body["object"] == "edited"


def test_an_edited_header_outdates_only_the_files_that_include_it(checkout):
    units = locate(str(checkout)).units()
    with (checkout / "common/jinja/lexer.h").open("a") as header:
        header.write("// edited\n")
    before, after = Fingerprints(locate(None).root), Fingerprints(checkout)
    outdated = {unit for unit in units if before.of(unit) != after.of(unit)}
    assert {Path("common/jinja/lexer.cpp"), Path("common/parsers/gemma4.cpp")} <= outdated
    assert not {Path("common/json.cpp"), Path("src/llama-vocab.cpp")} & outdated


def test_a_folder_that_is_no_checkout_gets_one_line(tmp_path):
    with pytest.raises(FuzzcallError, match=r"has no common/chat\.cpp"):
        llamacpp.start(str(tmp_path), print)


def test_a_missing_compiler_gets_one_line(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    with pytest.raises(FuzzcallError, match=r"\A.*c\+\+ was not found: install g\+\+.*\Z"):
        llamacpp.start(None, print)
