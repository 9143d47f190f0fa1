"""Run uv against the package index that the user's pip would use."""

import configparser
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs
from uv import find_uv_bin

from fuzzcall.values.errors import FuzzcallError

OFFLINE_ADVICE = "check the network and pip's index-url, then run again"
_NETWORK_SIGNS = ("Failed to fetch", "Failed to download", "error sending request", "network was disabled")
# uv reads none of pip's settings. These are the ones that decide whether the index can be reached.
_FROM_PIP = {"index-url": "UV_DEFAULT_INDEX", "cert": "SSL_CERT_FILE", "proxy": "HTTPS_PROXY"}


def run_uv(args: Sequence[str | Path], input: str | None = None) -> str:
    """Standard output of `uv ARGS`. A failure is one line."""
    done = subprocess.run(
        [find_uv_bin(), "--color=never", "--no-progress", *args],
        input=input or "",
        env=index_environment(),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode == 0:
        return done.stdout
    if any(sign in done.stderr for sign in _NETWORK_SIGNS):
        cause = done.stderr.strip().splitlines()[-1].strip().removeprefix("Caused by: ")
        raise FuzzcallError(f"Cannot reach the package index ({cause}): {OFFLINE_ADVICE}.")
    raise FuzzcallError(f"uv {' '.join(map(str, args[:2]))} failed: {' '.join(done.stderr.split())[-500:]}")


def index_environment() -> dict[str, str]:
    """This process's environment, with pip's settings under the names that uv reads. uv's own win."""
    pip = _pip_settings()
    if "UV_INDEX_URL" in os.environ:
        pip.pop("index-url", None)
    inherited = {name: pip[setting] for setting, name in _FROM_PIP.items() if pip.get(setting)}
    return {"UV_SYSTEM_CERTS": "1", **inherited, **os.environ}


def _pip_settings() -> dict[str, str]:
    config = configparser.RawConfigParser()
    try:
        config.read(_pip_config_files(), encoding="utf-8-sig")
    except configparser.Error as error:
        raise FuzzcallError(f"pip's configuration is broken: {' '.join(str(error).split())}") from error
    settings = {
        key.replace("_", "-"): value
        for section in ("global", "install")
        if config.has_section(section)
        for key, value in config.items(section)
    }
    for setting in _FROM_PIP:
        if value := os.environ.get("PIP_" + setting.upper().replace("-", "_")):
            settings[setting] = value
    return settings


def _pip_config_files() -> list[Path]:
    """In pip's order: a later file wins."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    folders: list[str | Path] = [
        *platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep),
        "/etc",
        Path.home() / ".pip",
        Path.home() / ".config/pip",
        platformdirs.user_config_dir("pip"),
        sys.prefix,
    ]
    return [Path(folder, "pip.conf") for folder in folders] + ([Path(named)] if named else [])
