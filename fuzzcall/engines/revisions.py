"""What `--base` names: an engine spec, or a git revision of the user's own code."""

import hashlib
import io
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from fuzzcall.engines import specs
from fuzzcall.engines.checkouts import TAG
from fuzzcall.engines.llamacpp.sources import INCLUDE_FOLDERS
from fuzzcall.engines.traits import traits_of
from fuzzcall.install.cache import build_once, keep_newest
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim
from fuzzcall.values.paths import cache_dir

_COPIES_KEPT = 8


class Base(NamedTuple):
    label: str
    """As the user wrote it."""
    engine: str
    plugin: str | None
    same_engine: bool = True
    content: str | None = None
    """A digest of its code, where that is known."""

    def aim(self, head: Aim) -> Aim:
        aim = head.but(engine=self.engine, plugin=self.plugin)
        # Parser names mean nothing to another engine.
        return aim if self.same_engine else aim.but(tool_parser=None, reasoning_parser=None)

    def prepared(self, notify: Callable[[str], None]) -> "Base":
        """Builds what it needs, and reads its content."""
        specs.prepare(self.engine, notify)
        # A plugin may import anything.
        return self._replace(content=None if self.plugin else specs.content_of(self.engine))


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise FuzzcallError("--base needs git to read a revision. Install it, or name an engine.") from error
    return None if done.returncode else done.stdout


def _said(folder: Path, *arguments: str) -> str:
    return (_git(folder, *arguments) or b"").decode(errors="surrogateescape").strip()


def _copy(folder: Path, commit: str, parts: Sequence[str], label: str) -> Path:
    """The folder as it is in the commit, or only some parts of it. The checkout is left alone."""
    listing = _said(folder, "ls-tree", "-z", commit, "--", *parts)
    if not (present := [entry.partition("\t")[2] for entry in listing.split("\0") if entry]):
        raise FuzzcallError(f"--base {label}: that revision has nothing in {folder}. Name another.")
    # A build leaves files that git ignores and the code needs, such as the one that states the version.
    ignored = _said(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *parts)
    built = [name for name in ignored.split("\0") if name.endswith(".py")] if parts else []
    tag = _said(folder, "describe", "--tags", "--abbrev=0", "--match=v[0-9]*", commit).removeprefix("v")
    content = repr((listing, tag, [(name, (folder / name).read_bytes()) for name in built]))

    def unpack(draft: Path) -> None:
        if (archive := _git(folder, "archive", commit, "--", *present)) is None:
            raise FuzzcallError(f"--base {label}: git cannot read that revision. Fetch it in full.")
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(draft, filter=_inside)
        for name in built:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, draft / name)
        (draft / TAG).write_text(f"version = {tag!r}\n")

    copies = cache_dir() / "revisions"
    copy = build_once(copies / hashlib.sha256(content.encode()).hexdigest()[:20], unpack)
    keep_newest(copy, _COPIES_KEPT)
    return copy


def _inside(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Leaves out a link that leads out of the copy."""
    try:
        return tarfile.data_filter(member, folder)
    except tarfile.FilterError:
        return None


def _commit(path: Path, ref: str, notify: Callable[[str], None]) -> str | None:
    folder = path if path.is_dir() else path.parent
    commit = _said(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if commit and (ahead := _said(folder, "rev-list", "--count", f"HEAD..{commit}")) not in ("", "0"):
        notify(
            f"{ref} has {ahead} commit(s) that the checkout lacks: what they fix counts as regressed here."
        )
    return commit or None


def _engine_at(ref: str, commit: str, head: str, path: Path) -> str:
    name = specs.name_of(head)
    if path.is_file():
        python = head.strip().partition(".py@")[2]
        return f"{_copy(path.parent, commit, (), ref) / path.name}{'@' * bool(python)}{python}"
    parts = [name] if traits_of(name).importable else [*INCLUDE_FOLDERS, "ggml/src"]
    return f"{name}@{_copy(path, commit, parts, ref)}"


def resolve(base: str, head: str, plugin: Path | None, notify: Callable[[str], None]) -> Base:
    """An engine's name comes before a branch of that name."""
    own_plugin = str(plugin) if plugin else None
    try:
        same_engine = specs.name_of(base) == specs.name_of(head)
        return Base(base, base, own_plugin if same_engine else None, same_engine)
    except FuzzcallError as error:
        no_spec = str(error).replace("--engine", "--base", 1)
    path = specs.own_path(head)
    if path and (commit := _commit(path, base, notify)):
        return Base(base, _engine_at(base, commit, head, path), own_plugin)
    if not path and plugin and (commit := _commit(plugin.absolute(), base, notify)):
        return Base(base, head, str(_copy(plugin.absolute().parent, commit, (), base) / plugin.name))
    if "unknown engine" not in no_spec:
        raise FuzzcallError(no_spec)
    if path or plugin:
        raise FuzzcallError(
            f"--base {base}: no engine, and no git revision of {path or plugin}. Fetch it first."
        )
    raise FuzzcallError(
        f"--base {base}: no engine. For a git revision, name a checkout, as in --engine vllm@."
    )
