"""What an installation holds, and what it loads before it can answer."""

import subprocess
import sys
import zipfile
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_all_code_and_data_and_nothing_else(tmp_path):
    subprocess.run([find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == {
        f"{packed}/{file.relative_to(ROOT / folder)}"
        for folder, packed in (("fuzzcall", "fuzzcall"), ("strategies", "fuzzcall/_data"))
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fuzzcall", "run", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--baseline" in result.stdout and "typer" in loaded
    assert not loaded & {"rich", "hypothesis", "jsonschema", "transformers", "numpy"}
