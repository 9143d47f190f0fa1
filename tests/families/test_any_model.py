import json
import shutil

import pytest

from fuzzcall.families import catalog
from fuzzcall.values.case import Call, Message, Request, Tool
from fuzzcall.values.errors import DiscardError, FuzzcallError

REQUEST = Request(
    tools=(Tool(name="look", description="Look.", parameters={"type": "object", "properties": {}}),)
)
CALL = Call(name="look", arguments={"at": "Lyon", "near": True})
MESSAGES = [Message(calls=(CALL,)), Message(reasoning="Hmm", calls=(CALL,)), Message(content="Hi")]
NEW_TEMPLATE = """\
{%- for m in messages %}<|im_start|>{{ m.role }}
{% if m.thinking %}(({{ m.thinking }})){% endif %}{{ m.content }}
{%- for c in m.tool_calls or [] %}@{{ c.function.name }}={{ c.function.arguments }}{% endfor %}<|im_end|>
{%- endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@pytest.fixture
def folder(tmp_path):
    model = tmp_path / "My Model"
    shutil.copytree(catalog.load("qwen3-hermes/qwen2.5").folder, model)
    (model / "chat_template.jinja").write_text(NEW_TEMPLATE)
    return model


def update(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def outputs(format):
    def output(message, thinking):
        try:
            return format.render(REQUEST.but(thinking=thinking), message)
        except DiscardError:
            return None

    return [output(message, thinking) for message in MESSAGES for thinking in (True, False)]


@pytest.mark.parametrize(
    "profile",
    [p for p in catalog.profiles() if p.renders and not p.encoder and p.dialect.reasons == "sometimes"],
    ids=lambda p: p.slug,
)
def test_what_is_learnt_renders_as_the_written_profile_does(profile):
    built_in = catalog.load(profile.slug)
    assert outputs(catalog.load_model(built_in.folder)) == outputs(built_in)


def test_a_template_without_a_profile(folder):
    format = catalog.load_model(folder)
    assert format.slug == "custom/my-model"
    assert format.render(REQUEST, MESSAGES[1]) == ('((Hmm))@look={"at": "Lyon", "near": true}', "<|im_end|>")
    assert not format.real_tokenizer
    assert catalog.load_model(format.profile.origin).template_sha256 == format.template_sha256


def test_a_stop_token_that_only_the_template_names(folder):
    (folder / "generation_config.json").unlink()
    update(folder / "tokenizer_config.json", eos_token={"content": "<|endoftext|>"})
    assert catalog.load_model(folder).render(REQUEST, MESSAGES[2]) == ("Hi", "<|im_end|>")


def test_a_template_inside_the_settings(folder):
    (folder / "chat_template.jinja").unlink()
    named = [{"name": "default", "template": "no calls"}, {"name": "tool_use", "template": NEW_TEMPLATE}]
    update(folder / "tokenizer_config.json", chat_template=named)
    assert "@look" in catalog.load_model(folder).render(REQUEST, MESSAGES[0])[0]


def test_a_bom_and_crlf_change_nothing(folder, tmp_path):
    messy = shutil.copytree(folder, tmp_path / "messy")
    for file in messy.iterdir():
        file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert catalog.load_model(messy).folder == catalog.load_model(folder).folder


def test_engines_get_the_response_template_but_no_code(folder):
    update(
        folder / "tokenizer_config.json",
        response_template={"fields": {}},
        auto_map={"AutoTokenizer": ["a.B"]},
    )
    (folder / "a.py").write_text("")
    served = catalog.load_model(folder).folder
    settings = json.loads((served / "tokenizer_config.json").read_text())
    assert settings["response_template"] == {"fields": {}}
    assert "auto_map" not in settings and not (served / "a.py").exists()


@pytest.mark.parametrize(
    ("file", "content", "error"),
    [
        ("chat_template.jinja", "{{ messages[-1].content }}", "renders no calls .it ignores `tool_calls`"),
        ("chat_template.jinja", "{{ raise_exception('No\\ntools') }}", "renders no calls .*No tools"),
        ("chat_template.jinja", "\n{% if %}", "line 2 of the chat template"),
        ("chat_template.jinja", "{{ messages.append(1) }}", "SecurityError"),
        ("chat_template.jinja", NEW_TEMPLATE + "{{ messages | length }}", "does not extend the prompt"),
        ("chat_template.jinja", None, "has no chat template"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", "{}", "does not load as a tokenizer"),
        ("config.json", "{\n,}", "config.json, line 2"),
    ],
)
def test_a_broken_model_is_refused_in_one_line(folder, file, content, error):
    (folder / file).unlink()
    if content is not None:
        (folder / file).write_text(content)
    with pytest.raises(FuzzcallError, match=error) as raised:
        catalog.load_model(folder)
    assert "\n" not in str(raised.value)


def test_a_missing_folder_is_not_looked_up_on_the_hub():
    with pytest.raises(FuzzcallError, match="neither a folder nor"):
        catalog.load_model("./no/such/folder")


def test_a_repo_is_pinned_to_its_commit(folder, monkeypatch):
    snapshot = folder.rename(folder.with_name("c0ffee" * 6 + "abcd"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda repo, **options: str(snapshot))
    format = catalog.load_model("vendor/New-1B@main")
    assert (format.profile.model, format.profile.revision) == ("vendor/New-1B", snapshot.name)
    assert format.profile.origin == f"vendor/New-1B@{snapshot.name}"
    assert format.real_tokenizer
