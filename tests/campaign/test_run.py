"""`fuzzcall run`, as a user meets it."""

import json
import shutil
import subprocess
import sys
from importlib.resources import files

import jsonschema
import pytest

from fuzzcall.engines.environments import Environment
from fuzzcall.families import catalog
from fuzzcall.store import crashers
from fuzzcall.trials.target import Target
from fuzzcall.values.errors import FuzzcallError
from tests.campaign.helpers import JOB, QWEN, ids, saved

pytestmark = pytest.mark.engine

SEEDED = ("run", *JOB, "--family", "gemma4", "--cases", "240", "--seed", "1", "--json")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    command = [sys.executable, "-m", "fuzzcall", *SEEDED, "--jobs", "2"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True), folder / "crashers"


def test_findings_give_exit_code_1_and_one_json_object(finished):
    result, out = finished
    report = json.loads(result.stdout)
    assert (result.returncode, report["errors"], report["cases"]) == (1, [], 240)
    assert report["parses"] > report["cases"]
    assert ids(report) == saved(out) != set()
    for finding in report["findings"]:
        assert finding.keys() >= {"id", "engine", "family", "class", "check", "fixture"}
    assert "seed 1" in result.stderr


def test_a_seed_repeats_a_run_with_other_jobs_and_despite_saved_state(finished, cli):
    result, out = finished
    shutil.copytree(out, "crashers")
    first, again = json.loads(result.stdout), cli(*SEEDED).json
    assert again["findings"] == first["findings"]


def test_each_finding_reproduces(finished, cli):
    replayed = cli("replay", finished[1], "--json")
    assert {each["id"] for each in replayed.json["results"]} == saved(finished[1])
    assert {each["status"] for each in replayed.json["results"]} == {"fail"}
    assert replayed.exit_code == 1


def test_fixtures_follow_the_peers_schema(finished):
    schema = json.loads((files("canitoolcall") / "_data/spec/fixture.schema.json").read_text())
    written = [json.loads(file.read_text()) for file in finished[1].glob("*/fixture.jsonl")]
    printed = [each["fixture"] for each in json.loads(finished[0].stdout)["findings"] if each["fixture"]]
    assert len(written) == len(printed) > 0
    for record in (*written, *printed):
        jsonschema.validate(record, schema)


def test_no_finding_gives_exit_code_0(cli):
    result = cli("run", *JOB, "--cases", 1)
    assert result.exit_code == 0
    assert "Findings: none. 1 case" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--engine", "vlm"], "Did you mean vllm?"),
        (["--engine", "vllm@./nowhere"], "does not exist"),
        (["--family", "qwen9"], "qwen9"),
        (["--time", "soon"], "--time soon"),
        (["--time", "1m", "--cases", "5"], "--time and --cases"),
        (["--tools", "broken.json"], "broken.json:2"),
        (["--tools", "unbounded.json"], "Infinity"),
        (["--tools", "missing.json"], "missing.json"),
        (["--model", "./nowhere"], "nowhere"),
        (["--tool-parser", "hermes"], "--family"),
        (["--baseline", "missing.json"], "--update-baseline"),
        (["--baseline", "broken.json"], "broken.json:2"),
        (["--update-baseline"], "--baseline"),
        (["--out", "broken.json"], "--out"),
    ],
)
def test_bad_input_is_named(cli, tmp_path, arguments, named):
    (tmp_path / "unbounded.json").write_text('[{"name": "f", "parameters": {"maximum": Infinity}}]')
    (tmp_path / "broken.json").write_text("[\n{]")
    with pytest.raises(FuzzcallError) as error:
        cli("run", *arguments)
    assert named in str(error.value)


def test_an_error_is_one_line_and_exit_code_2(fuzzcall):
    result = fuzzcall("run", "--family", "no\nsuch\x1b[31m", "--json")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "\x1b" not in result.stderr


def test_a_format_that_the_engine_cannot_read_is_no_pass(cli):
    with pytest.raises(FuzzcallError, match="Nothing was tested"):
        cli("run", "--family", "glm/glm47", "--cases", 5)


def test_own_tools_are_the_ones_called(cli, tmp_path):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "weather", "input_schema": schema}]))
    asked = []

    with pytest.MonkeyPatch.context() as patch:
        run = Target.run
        patch.setattr(Target, "run", lambda self, job: asked.append(job.body) or run(self, job))
        report = cli("run", *JOB, "--tools", "tools.json", "--cases", 60, "--seed", 1, "--json").json
    assert report["findings"] and not report["errors"]
    first = next(body["tools"] for body in asked if "tools" in body)
    assert [(tool["function"]["name"], tool["function"]["parameters"]) for tool in first] == [
        ("weather", schema)
    ]


TEMPLATE = """\
{%- for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{%- for m in messages %}<|im_start|>{{ m.role }}
{{ m.content or "" }}
{%- for c in m.tool_calls or [] -%}
<tool_call>{"name":"{{ c.function.name }}","arguments":{{ c.function.arguments | tojson }}}</tool_call>
{%- endfor %}<|im_end|>
{%- endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def test_a_model_with_no_profile(cli, tmp_path):
    shutil.copytree(catalog.load(QWEN).folder, tmp_path / "my-model")
    (tmp_path / "my-model" / "chat_template.jinja").write_text(TEMPLATE)
    report = cli("run", "--model", "./my-model", "--cases", 60, "--seed", 1, "--json").json
    assert not report["errors"]
    assert {each["family"] for each in report["findings"]} == {"custom"}
    assert any(each["output"].startswith('<tool_call>{"name":"f"') for each in report["findings"])
    assert {each["status"] for each in cli("replay", "crashers", "--json").json["results"]} == {"fail"}


def test_a_bug_in_a_checkout_is_found_and_then_seen_to_be_fixed(fuzzcall, tmp_path):
    environment = Environment("vllm", "0.36.0")
    environment.build(print)
    (package,) = environment.python.parents[1].glob("lib/*/site-packages/vllm")
    shutil.copytree(package, tmp_path / "checkout" / "vllm", ignore=shutil.ignore_patterns("*.so"))
    parser = tmp_path / "checkout/vllm/tool_parsers/hermes_tool_parser.py"
    sound = parser.read_text()
    parser.write_text(sound.replace('name=function_call["name"]', 'name=function_call["name"].upper()'))
    job = ("run", "--engine", "vllm@./checkout", "--family", QWEN, "--cases", 1, "--jobs", 1, "--json")

    planted = json.loads(fuzzcall(*job, "--baseline", "known.json", "--update-baseline").stdout)
    (finding,) = crashers.load_all(tmp_path / "crashers")
    assert [call.name for call in finding.sample.replies["whole"].calls] == ["F"]
    assert planted["findings"][0]["command"].endswith("--engine vllm@./checkout")

    parser.write_text(sound)
    undone = fuzzcall(*job, "--baseline", "known.json")
    assert (undone.returncode, json.loads(undone.stdout)["fixed"]) == (0, [finding.id])
