"""Build and cache the Python environment of an engine's release, from its recipe."""

import csv
import hashlib
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from fuzzcall.install.uv import run_uv
from fuzzcall.values.base import Value
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.paths import cache_dir, shipped_toml


class Recipe(Value):
    since: str
    """The first release that it installs. `{version}` in a requirement stands for the release."""
    no_deps: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


class Recipes(Value):
    default: str
    recipe: tuple[Recipe, ...]

    def of(self, version: str) -> Recipe | None:
        """None for a release older than every recipe."""
        reached = [recipe for recipe in self.recipe if _numbers(recipe.since) <= _numbers(version)]
        return max(reached, key=lambda recipe: _numbers(recipe.since), default=None)

    def oldest(self) -> str:
        return min((recipe.since for recipe in self.recipe), key=_numbers)

    def nearest(self, version: str | None) -> str:
        """A published release whose dependencies suit source code of this version."""
        recipe = self.of(version or self.default)
        if recipe == self.of(self.default):
            return self.default
        return recipe.since if recipe else self.oldest()


def recipes(engine: str) -> Recipes:
    stated = shipped_toml(f"engines/{engine}")
    return Recipes(default=stated["default"], recipe=stated["recipe"])


class Environment:
    def __init__(self, engine: str, version: str) -> None:
        known = recipes(engine)
        recipe = known.of(version)
        if recipe is None:
            raise FuzzcallError(f"{engine}@{version} cannot be driven: use {known.oldest()} or later.")
        self._engine, self._version = engine, version
        self._no_deps = [name.replace("{version}", version) for name in recipe.no_deps]
        self._packages = [name.replace("{version}", version) for name in recipe.packages]
        identity = repr((self._no_deps, self._packages, sys.base_prefix, sys.version_info[:2]))
        key = hashlib.sha256(identity.encode()).hexdigest()[:12]
        self._folder = cache_dir() / "engines" / f"{engine}-{version}-{key}"

    @property
    def python(self) -> Path:
        return self._folder / "bin" / "python"

    @property
    def identity(self) -> str:
        return self._folder.name

    @property
    def packages(self) -> Path:
        return Path(sysconfig.get_path("purelib", "venv", {"base": str(self._folder)}))

    @property
    def built(self) -> bool:
        return self.python.exists()

    def _is_whole(self) -> bool:
        """Whether each file of code has a size that an installed package records for it."""
        try:
            (site,) = self._folder.glob("lib/*/site-packages")
            sizes: dict[str, set[int]] = {}
            for package in site.glob("*.dist-info"):
                for name, _, size in csv.reader((package / "RECORD").read_text("utf-8").splitlines()):
                    if size and name.endswith((".py", ".so")) and not name.startswith(".."):
                        sizes.setdefault(name, set()).add(int(size))
            # Path's own stat would take three times as long over these ten thousand files.
            whole = all(os.stat(f"{site}/{name}").st_size in known for name, known in sizes.items())  # noqa: PTH116
        except (OSError, ValueError, csv.Error):
            return False
        return whole and bool(sizes) and self.built and (self._folder / "pyvenv.cfg").is_file()

    def build(self, notify: Callable[[str], None]) -> None:
        if self._is_whole():
            return
        notify(f"building {self._engine} {self._version} ({'damaged' if self.built else 'first use'})")
        try:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self._folder}.lock"):
                if not self._is_whole():
                    self._install()
        except OSError as error:
            raise FuzzcallError(
                f"Cannot write to {cache_dir()}: {error.strerror}. Set FUZZCALL_CACHE to another folder."
            ) from error
        except FuzzcallError as error:
            unknown = f"no version of {self._engine}==" in str(error)
            cause = "The package index has no such release: check the version." if unknown else error
            raise FuzzcallError(f"Cannot install {self._engine}@{self._version}. {cause}") from error

    def _install(self) -> None:
        # No bytecode is compiled here: a worker imports, and so caches, only a small part of these files.
        draft = Path(f"{self._folder}.draft")
        install = ["pip", "install", "--directory", str(draft), "--python", str(draft / "bin" / "python")]
        # uv links files from its own cache, which may then share the damage.
        install += ["--no-cache"] * self.built
        shutil.rmtree(draft, ignore_errors=True)
        try:
            run_uv(["venv", "--no-project", "--relocatable", "--python", sys.executable, draft])
            if self._no_deps:
                run_uv([*install, "--no-deps", *self._no_deps])
            if self._packages:
                run_uv([*install, *self._packages])
            shutil.rmtree(self._folder, ignore_errors=True)
            draft.rename(self._folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in [*re.findall(r"\d+", version), "0", "0"][:3])
