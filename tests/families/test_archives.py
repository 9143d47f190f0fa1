"""Fetching, against a package index that the test serves on the loopback interface."""

import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fuzzcall.install import archives
from fuzzcall.install.uv import index_environment
from fuzzcall.values.errors import FuzzcallError

WHEEL = "sample-1.0-py3-none-any.whl"


@pytest.fixture
def clean_settings(tmp_path, monkeypatch):
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("FUZZCALL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_NO_CACHE", "1")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def index(tmp_path, monkeypatch, clean_settings):
    wheel = tmp_path / "simple" / "sample" / WHEEL
    wheel.parent.mkdir(parents=True)
    with zipfile.ZipFile(wheel, "w") as file:
        file.writestr("sample/templates/a.jinja", "A")
        file.writestr("sample-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n")
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    pin = archives.Archive("sample", "1.0", WHEEL, digest, "sample/templates/")
    monkeypatch.setitem(archives.PINNED, "sample==1.0", pin)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/simple")
    yield server
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


def test_an_archive_is_fetched_and_opened_once(index):
    assert archives.member("sample==1.0", "sample/templates/a.jinja").read_text() == "A"
    stop(index)
    archives.fetch("sample", "1.0").unlink()
    assert archives.member("sample==1.0", "sample/templates/a.jinja").read_text() == "A"


def test_a_wrong_hash_is_refused_and_not_kept(index, tmp_path):
    archives.PINNED["sample==1.0"] = replace(archives.PINNED["sample==1.0"], sha256="0" * 64)
    with pytest.raises(FuzzcallError, match=f"^{WHEEL} has sha256 .*, not the pinned 0+, .*$"):
        archives.fetch("sample", "1.0")
    assert not list((tmp_path / "cache").rglob(WHEEL))


def test_no_network_is_one_line(index):
    stop(index)
    with pytest.raises(FuzzcallError, match=r"^Cannot reach the package index .*run again\.$"):
        archives.fetch("sample", "1.0")


def test_an_unpinned_version_names_the_pinned_ones():
    with pytest.raises(FuzzcallError, match=r"0\.3\.38, 0\.3\.36"):
        archives.fetch("llama-cpp-python", "0.1.0")


def test_a_cache_that_cannot_be_written_is_one_line(index, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(FuzzcallError, match="FUZZCALL_CACHE"):
        archives.fetch("sample", "1.0")


def test_uv_gets_the_index_that_pip_would_use(tmp_path, monkeypatch, clean_settings):
    config = tmp_path / "pip.conf"
    config.write_text("[global]\r\nindex_url = https://file.invalid/%40\r\n", encoding="utf-8-sig")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(config))
    assert index_environment()["UV_DEFAULT_INDEX"] == "https://file.invalid/%40"
    monkeypatch.setenv("PIP_INDEX_URL", "https://variable.invalid")
    assert index_environment()["UV_DEFAULT_INDEX"] == "https://variable.invalid"
    monkeypatch.setenv("UV_DEFAULT_INDEX", "https://uv.invalid")
    assert index_environment()["UV_DEFAULT_INDEX"] == "https://uv.invalid"
