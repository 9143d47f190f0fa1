"""Nothing that is meant for sharing holds the user's tools, or the trigger of a hang."""

import json
from pathlib import Path

import pytest

from fuzzcall.campaign.own_tools import OwnText
from fuzzcall.campaign.tasks import stop_engines
from fuzzcall.store import crashers, private, state
from fuzzcall.store.files import write_value
from fuzzcall.store.merge import save_merged
from fuzzcall.values.case import Tool
from tests.campaign.helpers import QWEN, contents, toy
from tests.report.examples import showing, wrong_type

SHARED = ("--junit", "shared/junit.xml", "--baseline", "shared/known.json")
SCHEMA = {
    "type": "object",
    "properties": {"zebra_key": {"type": "string", "enum": ["zebra-enum"], "default": "zebra-enum"}},
    "required": ["zebra_key"],
}
TOOL = Tool(name="zebra_refund", description="Pays a zebra back.", parameters=SCHEMA)


def shared_text(*results):
    files = [*contents(Path("shared")).items(), *contents(Path("crashers")).items()]
    texts = [f"{path} {content.decode(errors='replace')}" for path, content in files]
    return "\n".join([*texts, *(result.stdout + result.stderr for result in results)]).lower()


@pytest.mark.parametrize(
    ("text", "is_own"),
    [("ZEBRA_KEY", True), ("zeb", True), ("a zebra_ref<", True), ("</tool_call>", False), ("string", False)],
)
def test_cut_and_recased_text_is_still_the_users(text, is_own):
    assert OwnText([TOOL]).is_in(text) == is_own


def test_an_error_loses_the_users_words():
    assert OwnText([TOOL]).removed_from("bad key 'zebra_key' in zebra_re") == "bad … '…' in …"


@pytest.mark.parametrize(("misreads", "is_private"), [("'zebra' in str(value)", True), ("True", False)])
def test_the_users_tools_stay_on_their_machine(cli, tmp_path, monkeypatch, misreads, is_private):
    Path("tools.json").write_text(json.dumps([TOOL.wire()]))
    engine = ("--engine", toy(tmp_path / "toy", misreads))
    job = ("run", *engine, "--family", QWEN, "--tools", "tools.json", "--cases", 4, "--seed", 1, *SHARED)
    first, second = cli(*job, "--json", "--update-baseline"), cli(*job)
    assert (first.exit_code, second.exit_code) == (0, 0)
    assert first.json["findings"][0]["private"] == is_private
    replayed = cli("replay", "crashers", *engine, "--json", "--junit", "shared/replay.xml")
    assert replayed.exit_code == 1
    assert "zebra" not in shared_text(first, second, replayed, cli("report"), cli(*job[:-2]))
    assert all(progress.causes for progress in state.load(Path("crashers")).values())

    monkeypatch.setenv("FUZZCALL_SHOW_PRIVATE", "1")
    assert "came from your tool zebra_refund" in cli(*job[:-2]).stdout


def test_a_hang_fails_the_run_and_is_named_only_by_an_opaque_id(cli, lane, tmp_path):
    engine = ("--engine", toy(tmp_path / "toy", "__import__('os')._exit(1)"))
    job = ("run", *engine, "--family", QWEN, "--cases", 1, "--seed", 1, *SHARED)
    failed, accepted = cli(*job[:-2]), cli(*job, "--update-baseline", "--json")
    replayed = cli("replay", "crashers", *engine, *SHARED, "--json")
    assert [each.exit_code for each in (failed, accepted, cli(*job), replayed)] == [1, 0, 0, 0]
    (finding,) = crashers.load_all(Path("crashers"))
    (shown,) = accepted.json["findings"]
    assert (shown["id"], shown["private"]) == (finding.shared_id, True)
    assert crashers.load(Path(shown["crasher"])) == finding
    text = shared_text(failed, accepted, replayed, cli("report"), cli("harvest"))
    for secret in (finding.id, finding.title, "tool_call>", '"died"'):
        assert secret.lower() not in text

    root = private.root_of(Path("crashers"))
    cli("report", "--out", root)
    assert finding.id in (root / "report.html").read_text()
    toy(tmp_path / "toy")
    lane.submit(stop_engines).result()
    assert cli(*job, "--json").json["fixed"] == [finding.shared_id]


def test_a_private_sample_of_a_shared_finding_is_kept_apart(targets, tmp_path):
    finding = wrong_type(targets).finding
    both = finding.but(samples=(finding.sample, showing(finding, "hang", "x").sample))
    save_merged(tmp_path, both, {})
    assert crashers.load(tmp_path / finding.id).samples == finding.samples
    assert crashers.load_all(tmp_path)[0].samples == both.samples


def test_a_hang_that_an_earlier_release_stored_moves_when_it_is_hit_again(targets, tmp_path):
    hang = showing(wrong_type(targets).finding, "hang", "old-hang")
    write_value(tmp_path / "old-hang/finding.json", hang)
    (tmp_path / "old-hang/notes.txt").write_text("mine")
    assert crashers.load_all(tmp_path) == [hang]
    save_merged(tmp_path, hang, {})
    assert crashers.load_all(tmp_path) == [hang]
    assert not (tmp_path / "old-hang").exists()
    assert (crashers.folder_of(tmp_path, hang) / "notes.txt").read_text() == "mine"
