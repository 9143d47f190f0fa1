import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from fuzzcall.engines import environments, specs
from fuzzcall.engines.checkouts import source_root, source_version
from fuzzcall.engines.environments import Environment, Recipe, Recipes
from fuzzcall.engines.interface import Parsers
from fuzzcall.families import catalog
from fuzzcall.values.errors import FuzzcallError, HarnessError, UnsupportedError
from tests.engines.scripted import CALL, call_job, choices, whole_calls

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "hermes_driver.py"


@pytest.fixture(scope="module")
def hermes():
    return catalog.load("qwen3-hermes/qwen3-hybrid")


@pytest.fixture(scope="module")
def python():
    """An interpreter that has transformers, and no fuzzcall."""
    specs.prepare("transformers")
    return Environment("transformers", environments.recipes("transformers").default).python


def ask(spec, format, **options):
    with closing(specs.start_engine(spec)) as engine:
        return engine.version, engine.open(format, Parsers()).run(call_job(format, **options))


@pytest.mark.parametrize(
    "spec", ["vllm", "SGLang", " vllm@v0.30.0 ", "llamacpp@0.3.36", "ollama", "http://127.0.0.1:1/v1"]
)
def test_checking_a_spec_builds_nothing(spec, tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZCALL_CACHE", str(tmp_path))
    specs.check(spec)
    assert not any(engine.installed for engine in specs.known() if engine.default)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("vlm", "Did you mean vllm"),
        ("", "unknown engine"),
        ("vllm@", "after the @"),
        ("vllm@latest", "latest does not exist"),
        ("vllm@.", "holds no vllm package"),
        ("vllm@notes.txt", "no Python interpreter"),
        ("transformers@4.57.1", "cannot be driven: use 5.17.0 or later"),
        ("./absent.py", "does not exist"),
    ],
)
def test_a_bad_spec_gets_one_line(spec, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").touch()
    with pytest.raises(FuzzcallError, match=message) as raised:
        specs.check(spec)
    assert "\n" not in str(raised.value)


def test_a_release_gets_the_last_recipe_before_it():
    recipes = Recipes(default="1.10.2", recipe=(Recipe(since="1.10"), Recipe(since="1.2.0")))
    assert [recipes.of(version).since for version in ("1.2", "1.9.9", "1.10.0rc1")] == ["1.2.0"] * 2 + [
        "1.10"
    ]
    assert recipes.of("1.1.9") is None
    assert [recipes.nearest(version) for version in (None, "2.0.dev0", "1.5.0", "0.9")] == [
        *["1.10.2"] * 2,
        *["1.2.0"] * 2,
    ]


def test_a_failed_build_leaves_no_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZCALL_CACHE", str(tmp_path))
    monkeypatch.setenv("UV_OFFLINE", "1")
    progress = []
    with pytest.raises(FuzzcallError, match=r"Cannot install transformers@99\.0\.0"):
        specs.prepare("transformers@99.0.0", progress.append)
    assert progress == ["building transformers 99.0.0 (first use)"]
    assert not [path for path in (tmp_path / "engines").iterdir() if path.is_dir()]


def test_a_checkout_without_a_stated_version_takes_its_tag(tmp_path):
    (tmp_path / "python" / "sglang").mkdir(parents=True)
    (tmp_path / "python" / "sglang" / "__init__.py").touch()
    root = source_root("sglang", tmp_path)
    assert source_version("sglang", root) is None
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["tag", "v0.5.20"]):
        subprocess.run([*git, *command], cwd=tmp_path, check=True, capture_output=True)
    assert source_version("sglang", root) == "0.5.20"


def test_an_edit_to_a_checkout_takes_effect_with_no_build(python, hermes, tmp_path):
    installed = next(python.parents[1].glob("lib/*/site-packages/transformers"))
    package = shutil.copytree(installed, tmp_path / "src" / "transformers")
    spec = f"transformers@{tmp_path}"
    version, response = ask(spec, hermes)
    assert (version, whole_calls(response)) == ("5.27.1+checkout", [CALL])

    file = package / "cli" / "serving" / "utils.py"
    file.write_text(file.read_text().replace('name=fn["name"]', 'name=fn["name"].upper()'))
    assert whole_calls(ask(spec, hermes)[1]) == [CALL.but(name="WEATHER")]

    file.write_text(file.read_text().replace("def put_token(", "def take_token("))
    with pytest.raises(HarnessError, match=r"cannot be driven: its driver does not fit it: .*put_token"):
        ask(spec, hermes, stream=True)


def test_an_interpreter_is_used_as_it_is(python, hermes):
    assert whole_calls(ask(f"transformers@{python}", hermes)[1]) == [CALL]


def test_an_interpreter_without_the_engine_says_so(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    with pytest.raises(HarnessError, match=r"cannot be driven: .*No module named 'transformers'"):
        specs.start_engine(f"transformers@{tmp_path}")


def test_the_documented_driver_reads_a_call(hermes):
    with closing(specs.start_engine(str(EXAMPLE))) as engine:
        endpoint = engine.open(hermes, Parsers())
        for stream in (False, True):
            response = endpoint.run(call_job(hermes, stream, trace=True))
            assert whole_calls(response) == [CALL]
            assert {file for file, _, _ in response.arcs} == {"hermes_driver.py"}
        response = endpoint.run(call_job(hermes, text="Zürich \ufffd"))
        assert choices(response)[0]["message"]["content"] == "Zürich \ufffd"
        with pytest.raises(UnsupportedError, match="not gemma4/gemma4"):
            engine.open(catalog.load("gemma4/gemma4"), Parsers())


def test_the_docs_show_the_example_as_it_is():
    assert EXAMPLE.read_text() in (EXAMPLE.parents[1] / "drivers.md").read_text()


def test_a_driver_file_runs_under_another_interpreter(python, hermes):
    assert whole_calls(ask(f"{EXAMPLE}@{python}", hermes)[1]) == [CALL]


def test_a_driver_is_found_by_entry_point(hermes, tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path / "acme_parser.py")
    metadata = tmp_path / "acme-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[fuzzcall.drivers]\nacme = acme_parser:Driver\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "acme" in [engine.name for engine in specs.known()]
    assert whole_calls(ask("acme", hermes)[1]) == [CALL]


@pytest.mark.parametrize(
    ("source", "message"), [("def broken(:\n", "SyntaxError"), ("", "has no attribute 'Driver'")]
)
def test_a_broken_driver_file_gets_one_line(source, message, tmp_path):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(HarnessError, match=rf"mine\.py cannot be driven: .*{message}"):
        specs.start_engine(str(tmp_path / "mine.py"))
