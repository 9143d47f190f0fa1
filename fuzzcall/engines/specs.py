"""Turn an `--engine` spec, such as `vllm@0.30.0` or `vllm@./checkout`, into a running engine."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.metadata import entry_points
from pathlib import Path
from shutil import which

from fuzzcall.engines.checkouts import Source, source_root, source_version
from fuzzcall.engines.environments import Environment, recipes
from fuzzcall.engines.interface import Engine
from fuzzcall.engines.process import Launch
from fuzzcall.engines.traits import traits_of
from fuzzcall.engines.worker_engine import WorkerEngine
from fuzzcall.values.base import Value
from fuzzcall.values.errors import FuzzcallError, HarnessError
from fuzzcall.values.paths import cache_dir

Notify = Callable[[str], None]

DEFAULT = "transformers"
PYTHON_ENGINES = ("transformers", "vllm", "sglang")
SERVERS = ("ollama", "llama-server", "transformers-serve")
_ALIASES = {"llama.cpp": "llamacpp"}
_URL = re.compile(r"https?://", re.IGNORECASE)
RELEASE = re.compile(r"v?(\d+(?:\.\d+)+(?:\.?(?:a|b|rc|post|dev)\d+)*)", re.IGNORECASE)


class Known(Value):
    name: str
    default: str | None = None
    """The release that the bare name stands for."""
    installed: bool


@dataclass(frozen=True)
class _Driven:
    """An engine that a driver runs in a worker."""

    name: str
    driver: str
    python: Path
    environment: Environment | None = None
    checkout: Path | None = None


@dataclass(frozen=True)
class _LlamaCpp:
    source: str | None


@dataclass(frozen=True)
class _Server:
    spec: str


def _silent(progress: str) -> None:
    pass


def start_engine(spec: str, *, plugin: Path | None = None, notify: Notify = _silent) -> Engine:
    """Start an engine, building it on first use. `notify` gets one line for each slow step."""
    match _parse(spec):
        case _LlamaCpp(source):
            from fuzzcall.engines import llamacpp

            return llamacpp.start(source, notify)
        case _Server(server):
            from fuzzcall.engines import servers

            return servers.start(server, notify)
        case _Driven() as driven:
            return _start_driven(spec, driven, plugin, notify)


def check(spec: str) -> None:
    """Raise FuzzcallError for a spec that names nothing. Builds and starts nothing."""
    _parse(spec)


def is_release(spec: str) -> bool:
    """Whether the spec stands for published code that fuzzcall installs, and so for no file of the user's."""
    name, at, source = spec.lower().partition("@")
    return traits_of(_ALIASES.get(name, name)).has_releases and (not at or bool(RELEASE.fullmatch(source)))


def name_of(spec: str) -> str:
    """Two specs with one name are two versions of an engine."""
    match _parse(spec):
        case _Driven(name=name):
            return name
        case _LlamaCpp():
            return "llamacpp"
        case _Server(server):
            return server if _URL.match(server) else server.partition("@")[0]


def source_of(spec: str) -> Source | None:
    """None where fuzzcall cannot tell what code an engine runs. Call `prepare` first."""
    match _parse(spec):
        case _Driven(name=name, environment=Environment() as environment, checkout=checkout):
            return Source(checkout or environment.packages, name, environment.identity)
    return None


def own_path(spec: str) -> Path | None:
    """The checkout or the driver file that a spec names."""
    match _parse(spec):
        case _Driven(checkout=Path() as checkout):
            return checkout
        case _Driven(driver=driver) if driver.endswith(".py"):
            return Path(driver)
        case _LlamaCpp(str(source)) if not RELEASE.fullmatch(source):
            return Path(source)
    return None


def content_of(spec: str) -> str | None:
    """A digest of all that the engine's replies depend on, if that is known."""
    if isinstance(parsed := _parse(spec), _LlamaCpp):
        from fuzzcall.engines import llamacpp

        return llamacpp.content_of(parsed.source)
    if (source := source_of(spec)) is None:
        return None
    return source.environment if is_release(spec) else source.digest()


def prepare(spec: str, notify: Notify = _silent) -> None:
    """Build what the spec needs, so that several processes can then start it at once."""
    match _parse(spec):
        case _LlamaCpp():
            start_engine(spec, notify=notify).close()
        case _Driven(environment=Environment() as environment):
            environment.build(notify)


def known() -> list[Known]:
    """Every engine that has a name. Builds nothing."""
    from fuzzcall.engines.llamacpp.sources import DEFAULT_VERSION

    defaults = {name: recipes(name).default for name in PYTHON_ENGINES}
    return [
        *(Known(name=n, default=v, installed=Environment(n, v).built) for n, v in defaults.items()),
        Known(name="llamacpp", default=DEFAULT_VERSION, installed=any(cache_dir().glob("llamacpp/**/*.so"))),
        *(Known(name=name, installed=_server_installed(name)) for name in SERVERS),
        *(Known(name=name, installed=True) for name in _registered_drivers()),
    ]


def _server_installed(name: str) -> bool:
    if name != "transformers-serve":
        return bool(which(name))
    # fuzzcall itself brings the program, but not the torch that it needs to serve.
    program = which("transformers")
    return program is not None and Path(program).with_name("torchrun").exists()


def _start_driven(spec: str, driven: _Driven, plugin: Path | None, notify: Notify) -> Engine:
    if plugin and not plugin.is_file():
        raise FuzzcallError(f"--tool-parser-plugin {plugin}: no such file.")
    if driven.environment:
        driven.environment.build(notify)
    options = {"plugin": str(plugin.absolute()) if plugin else None}
    folder = Path(driven.driver).parent if driven.driver.endswith(".py") else driven.checkout
    launch = Launch(driven.python, driven.driver, options, (folder,) if folder else ())
    engine = WorkerEngine(driven.name, launch, label=spec)
    if driven.checkout:
        if Path(engine.code.root).resolve() != driven.checkout:
            engine.close()
            raise HarnessError(f"{spec}: Python imported {driven.name} from {engine.code.root} instead.")
        # Edited source must not pass for the release whose number it carries.
        engine.version += ".checkout" if "+" in engine.version else "+checkout"
    return engine


def _parse(spec: str) -> _Driven | _LlamaCpp | _Server:
    spec = spec.strip()
    if _URL.match(spec):
        return _Server(spec)
    if spec.endswith(".py") or ".py@" in spec:
        file, _, python = (spec + "@").partition(".py@")
        return _custom(spec, f"{file}.py", python.removesuffix("@"))
    written, at, source = spec.partition("@")
    name = _ALIASES.get(written.lower(), written.lower())
    if at and not source:
        raise FuzzcallError(f"--engine {spec}: put a version or a path after the @, or leave it out.")
    if name in PYTHON_ENGINES:
        return _python_engine(spec, name, source or recipes(name).default)
    if name == "llamacpp":
        release = RELEASE.fullmatch(source)
        return _LlamaCpp(release[1] if release else str(_existing(spec, source)) if source else None)
    if name in SERVERS:
        return _Server(f"{name}@{_existing(spec, source)}" if source else name)
    if driver := _registered_drivers().get(name):
        return _Driven(name, driver, _interpreter(spec, source))
    names = [*PYTHON_ENGINES, "llamacpp", *SERVERS, *_registered_drivers()]
    close = get_close_matches(name, names, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"Use {', '.join(names)}, a URL or a driver file."
    raise FuzzcallError(f"--engine {spec}: unknown engine. {advice}")


def _python_engine(spec: str, name: str, source: str) -> _Driven:
    driver = f"fuzzcall.engines.drivers.{name}_driver"
    checkout = None
    if release := RELEASE.fullmatch(source):
        version = release[1]
    elif (path := _existing(spec, source)).is_file() or (path / "pyvenv.cfg").is_file():
        return _Driven(name, driver, _interpreter(spec, source))
    else:
        checkout = source_root(name, path.resolve())
        version = recipes(name).nearest(source_version(name, checkout))
    environment = Environment(name, version)
    return _Driven(name, driver, environment.python, environment, checkout)


def _custom(spec: str, file: str, python: str) -> _Driven:
    path = _existing(spec, file)
    return _Driven(path.stem, str(path), _interpreter(spec, python))


def _interpreter(spec: str, source: str) -> Path:
    """fuzzcall's own for an empty source. A virtual environment's folder stands for its interpreter."""
    if not source:
        return Path(sys.executable)
    path = _existing(spec, source)
    python = path / "bin" / "python" if path.is_dir() else path
    if not python.is_file() or not os.access(python, os.X_OK):
        raise FuzzcallError(
            f"--engine {spec}: {source} is no Python interpreter. Name one, as in venv/bin/python."
        )
    return python


def _existing(spec: str, source: str) -> Path:
    # Links stay unresolved: a virtual environment's interpreter is a link to the system's.
    path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 - Path's raises on an unknown user
    if not path.exists():
        raise FuzzcallError(f"--engine {spec}: {source} does not exist. Check the path or the version.")
    return path


def _registered_drivers() -> dict[str, str]:
    return {point.name.lower(): point.value for point in entry_points(group="fuzzcall.drivers")}
