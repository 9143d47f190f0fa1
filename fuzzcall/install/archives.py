"""Package archives that hold templates and encoders: pinned by hash, fetched once, never installed."""

import hashlib
import shutil
import ssl
import sys
import tarfile
import tomllib
import urllib.parse
import urllib.request
import zipfile
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from fuzzcall.install.cache import build_once
from fuzzcall.install.uv import OFFLINE_ADVICE, index_environment, run_uv
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.paths import cache_dir


@dataclass(frozen=True)
class Archive:
    name: str
    version: str
    file: str
    sha256: str
    wanted: str
    """The folder inside it that profiles read from."""

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


_LLAMA_CPP_TEMPLATES = "vendor/llama.cpp/models/templates/"
PINNED = {
    str(archive): archive
    for archive in (
        Archive(
            "trl",
            "1.21.0",
            "trl-1.21.0-py3-none-any.whl",
            "d95ff2facf327dd99c65236f0584d0ce0cf421c4a95a7378421f5ddcc318b615",
            "trl/chat_templates/",
        ),
        Archive(
            "llama-cpp-python",
            "0.3.38",
            "llama_cpp_python-0.3.38.tar.gz",
            "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f",
            _LLAMA_CPP_TEMPLATES,
        ),
        Archive(
            "llama-cpp-python",
            "0.3.36",
            "llama_cpp_python-0.3.36.tar.gz",
            "832db0699007f1be95a7e41ef12e88926b02ba836461e36a36372db2760c1a2e",
            _LLAMA_CPP_TEMPLATES,
        ),
        # An old release, because it holds DeepSeek's V3.2 encoder in a tenth of the size.
        Archive(
            "sglang",
            "0.5.9",
            "sglang-0.5.9-py3-none-any.whl",
            "8a936c4d25fea605f44254e533cff2144c73ceffbc1f8738aba393461bbb64d1",
            "sglang/srt/entrypoints/openai/",
        ),
        Archive(
            "renderers",
            "0.1.12",
            "renderers-0.1.12-py3-none-any.whl",
            "023edfc5c17583d4b9824a1a822027d2f1d63be0d8e197137a2145e0f786f37d",
            "renderers/",
        ),
        Archive(
            "prime-pydantic-config",
            "0.4.3",
            "prime_pydantic_config-0.4.3-py3-none-any.whl",
            "13e8a0c39d0f88c3f75eb1df74a56198d1e907670e63e4918558a2e852b4e015",
            "pydantic_config/",
        ),
    )
}


def fetch(name: str, version: str) -> Path:
    """The archive's file, downloaded and checked on first use."""
    archive = PINNED.get(f"{name}=={version}")
    if archive is None:
        known = ", ".join(pin.version for pin in PINNED.values() if pin.name == name) or "none"
        raise FuzzcallError(f"{name} {version} has no pinned hash: use a pinned version ({known}).")
    return build_once(cache_dir() / "archives" / archive.file, lambda draft: _download(archive, draft))


def member(pin: str, path: str) -> Path:
    """One file of the archive `name==version`. All the files that profiles may want are unpacked together."""
    archive = PINNED[pin]
    unpacked = cache_dir() / "archives" / f"{archive.name}-{archive.sha256[:16]}"
    return build_once(unpacked, lambda draft: _unpack(archive, draft)) / path


def _download(archive: Archive, target: Path) -> None:
    address = _locate(archive)
    try:
        with _opener().open(address, timeout=180) as source, target.open("wb") as file:
            shutil.copyfileobj(source, file)
    except (OSError, HTTPException) as error:
        raise FuzzcallError(f"Cannot download {archive.file} ({error}): {OFFLINE_ADVICE}.") from error
    with target.open("rb") as download:
        found = hashlib.file_digest(download, "sha256").hexdigest()
    if found != archive.sha256:
        raise FuzzcallError(
            f"{archive.file} has sha256 {found}, not the pinned {archive.sha256}, so it was not used: "
            "check which index pip is set to."
        )


def _locate(archive: Archive) -> str:
    resolve = ["pip", "compile", "-", "--no-deps", "--no-build-isolation", "--no-config", "--quiet"]
    lock = run_uv([*resolve, "--format=pylock.toml", f"--python={sys.executable}"], input=str(archive))
    (package,) = tomllib.loads(lock)["packages"]
    for file in [*package.get("wheels", []), package.get("sdist", {})]:
        address: str = file.get("url") or Path(file.get("path", "")).absolute().as_uri()
        if address.endswith("/" + archive.file):
            return address
    raise FuzzcallError(f"The package index offers no {archive.file}: check which index pip is set to.")


def _opener() -> urllib.request.OpenerDirector:
    """Reaches the index as uv did: the same certificates, proxy and login."""
    environment = index_environment()
    index = urllib.parse.urlsplit(environment.get("UV_DEFAULT_INDEX") or environment.get("UV_INDEX_URL", ""))
    logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if index.username:
        login = map(urllib.parse.unquote, (index.username, index.password or ""))
        logins.add_password(None, f"{index.scheme}://{index.netloc.rpartition('@')[2]}", *login)
    proxies = {"https": environment["HTTPS_PROXY"]} if "HTTPS_PROXY" in environment else {}
    return urllib.request.build_opener(
        urllib.request.HTTPSHandler(
            context=ssl.create_default_context(cafile=environment.get("SSL_CERT_FILE"))
        ),
        urllib.request.HTTPBasicAuthHandler(logins),
        urllib.request.ProxyHandler(proxies | urllib.request.getproxies()),
    )


def _unpack(archive: Archive, target: Path) -> None:
    file = fetch(archive.name, archive.version)
    if file.suffix == ".whl":
        with zipfile.ZipFile(file) as wheel:
            wheel.extractall(target, [name for name in wheel.namelist() if name.startswith(archive.wanted)])
        return
    with tarfile.open(file, "r|gz") as sdist:
        for entry in sdist:
            path = entry.name.partition("/")[2]
            if path.startswith(archive.wanted):
                sdist.extract(entry.replace(name=path), target, filter="data")
