"""Results on disk. A new one never replaces an old one, which may be a baseline."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

from fuzzcall.probe.prompts import digest
from fuzzcall.probe.rates import require_complete
from fuzzcall.probe.result import Result
from fuzzcall.store.files import parse_json, read_text, validated, write_value
from fuzzcall.values.errors import FuzzcallError


def require_writable(folder: Path) -> None:
    """Before any request is paid for."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FuzzcallError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from error


def save(folder: Path, result: Result) -> Path:
    file = folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{digest(result.model_dump())[:6]}.json"
    write_value(file, result)
    return file


def load(file: Path) -> Result:
    """A saved result, or what `--json` printed."""
    data = parse_json(read_text(file), file)
    return validated(Result, data.get("result", data) if isinstance(data, dict) else data, file)


def load_complete(file: Path) -> Result:
    result = load(file)
    require_complete(result, file)
    return result
