import json
import subprocess
from contextlib import closing

import pytest

from fuzzcall.families import catalog
from fuzzcall.store import crashers
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import with_message
from fuzzcall.triage.confirm import confirm, server_aim
from fuzzcall.trials.target import Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call, Raw, RawCase
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim, Finding
from tests.engines.servers.jobs import QWEN, needs
from tests.servers import serve

LLAMA = "llama/llama3-json"
JSON_ANSWER = with_message(PLAIN, calls=(), content='{"city": "Paris"}')
CLOSER_IN_VALUE = with_message(PLAIN, calls=(Call(name="f", arguments={"a": "</tool_call>"}),))


def finding_of(targets, engine, format, case):
    target = targets.open(Aim(engine=engine, format=format))
    trial = run_trial(target, case)
    sample = trial.sample(target, trial.verdicts[0])
    return Finding(id="it", title="t", parser="p", trigger=(), samples=(sample,), formats=(format,), modes=())


@pytest.mark.parametrize(
    ("engine", "format", "case"),
    [
        pytest.param("llamacpp", LLAMA, JSON_ANSWER, marks=needs("llama-server")),
        pytest.param("transformers", QWEN, CLOSER_IN_VALUE, marks=needs("transformers-serve")),
    ],
)
def test_a_drivers_finding_is_confirmed_on_its_server(targets, fuzzcall, tmp_path, engine, format, case):
    folder = crashers.save(tmp_path / "crashers", finding_of(targets, engine, format, case), {})
    done = fuzzcall("confirm", "it")
    assert (done.returncode, ": confirmed." in done.stdout) == (1, True), done.stderr
    assert crashers.load(folder).confirmation.status == "confirmed"


@needs("llama-server")
def test_the_curl_command_shows_the_failure_on_the_users_own_server(targets, fuzzcall, tmp_path):
    folder = crashers.save(tmp_path, finding_of(targets, "llamacpp", LLAMA, JSON_ANSWER), {})
    model = tmp_path / fuzzcall("scripted-model", "--family", LLAMA).stdout.strip()
    with serve("llama-server", model / f"{model.name}.gguf") as url:
        done = fuzzcall("confirm", folder, "--engine", url, "--json")
        served = subprocess.run(["sh", folder / "curl.sh"], capture_output=True, text=True, timeout=60)
    assert json.loads(done.stdout)["status"] == "confirmed"
    assert "Failed to parse" in served.stdout


@needs("llama-server")
def test_the_other_outcomes(targets):
    found = finding_of(targets, "llamacpp", LLAMA, JSON_ANSWER)
    raw = RawCase(
        request=PLAIN.request,
        message=PLAIN.message,
        raw=Raw(text=catalog.load("mistral/v11").render(PLAIN.request, PLAIN.message)[0]),
    )
    forbidden = finding_of(targets, "llamacpp", "mistral/v11", raw)

    def with_case(case):
        return found.but(samples=(found.sample.but(case=case),))

    with closing(Targets()) as servers:

        def status(finding):
            return confirm(servers.open(server_aim(finding, None)), finding)[0].status

        assert status(forbidden) == "parser-only"
        assert status(with_case(PLAIN)) == "not reproduced"
        with pytest.raises(FuzzcallError, match="too long"):
            status(with_case(with_message(JSON_ANSWER, content="1 2 " * 600)))
        with pytest.raises(FuzzcallError, match="no server of transformers"):
            other = finding_of(targets, "transformers", QWEN, CLOSER_IN_VALUE)
            confirm(servers.open(server_aim(other, "llama-server")), other)


def test_a_stored_file_chooses_no_program_or_address(targets):
    found = finding_of(targets, "transformers", QWEN, CLOSER_IN_VALUE)

    def on(engine):
        setup = found.sample.setup
        setup = setup.but(engine=engine, aim=setup.aim.but(engine=f"{engine}@./program", plugin="x.py"))
        return found.but(samples=(found.sample.but(setup=setup),))

    assert server_aim(on("llama-server"), None) == Aim(engine="llama-server", format=QWEN)
    with pytest.raises(FuzzcallError, match="pass --engine URL"):
        server_aim(on("vllm"), None)
