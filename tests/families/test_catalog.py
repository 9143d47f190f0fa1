import subprocess
import sys

import pytest

from fuzzcall.families import catalog
from fuzzcall.install import archives
from fuzzcall.values.errors import FuzzcallError


def slugs(*names):
    return [profile.slug for profile in catalog.select(names)]


def test_names_select_families_and_formats_in_any_case_without_repeats():
    assert slugs(" GLM/glm53", "glm") == ["glm/glm53", "glm/glm45", "glm/glm47"]
    assert len(slugs()) == len(catalog.profiles())


@pytest.mark.parametrize(
    ("name", "hint"), [("depseek", "try deepseek"), ("qwen", "qwen3-hermes"), ("", "list")]
)
def test_an_unknown_name_gets_a_hint(name, hint):
    with pytest.raises(FuzzcallError, match=hint):
        slugs(name)


def test_loading_a_family_asks_for_one_format():
    with pytest.raises(FuzzcallError, match="glm/glm45, glm/glm47"):
        catalog.load("glm")


def test_profiles_name_only_pinned_archives():
    for profile in catalog.profiles():
        files = (profile.template, *(profile.encoder.files if profile.encoder else ()))
        assert {file.archive for file in files if file} <= set(archives.PINNED)


def test_an_official_template_has_the_hash_of_the_vendors_file():
    assert catalog.load("qwen3-hermes/qwen3-hybrid").template_sha256.startswith("a55ee1b1660128b7")


def test_listing_downloads_nothing_and_imports_nothing_heavy(tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZCALL_CACHE", str(tmp_path))
    script = "import sys; from fuzzcall.families import catalog; catalog.profiles(); print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"transformers", "tokenizers", "mistral_common", "openai_harmony"} & set(imported.split())
    assert not list(tmp_path.iterdir())
