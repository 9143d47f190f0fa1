"""Replaying crashers and fixtures on engines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from referencing.exceptions import Unresolvable

from fuzzcall.engines import specs
from fuzzcall.families import catalog
from fuzzcall.replay.fixes import Fixes
from fuzzcall.replay.judge import judge_crasher, judge_fixture
from fuzzcall.replay.result import Judgement, Result
from fuzzcall.replay.spec import STRATEGIES
from fuzzcall.store.baseline import Known
from fuzzcall.store.imported import format_of
from fuzzcall.store.records import Record
from fuzzcall.store.stored import Crasher, Stored
from fuzzcall.store.tool_shapes import require_valid_schema
from fuzzcall.store.trust import trusted_aim
from fuzzcall.trials.target import Target, Targets
from fuzzcall.values.errors import DiscardError, FuzzcallError, HarnessError, UnsupportedError
from fuzzcall.values.finding import Aim, Sample, opaque


@dataclass(frozen=True)
class Overrides:
    """What the user's flags put in place of what is stored."""

    model: str | None = None
    families: tuple[str, ...] = ()
    """If they name one format, a record whose model has no profile is read in it."""
    tool_parser: str | None = None
    reasoning_parser: str | None = None
    plugin: Path | None = None
    strategies: tuple[str, ...] = STRATEGIES


def select(items: Sequence[Stored], families: Sequence[str], ids: Sequence[str]) -> list[Stored]:
    """An id may leave out its family."""
    wanted = {each.strip().lower() for each in ids}
    names = [{item.id.lower(), item.id.lower().partition("/")[2], opaque(item.id)} for item in items]
    if missing := wanted.difference(*names):
        raise FuzzcallError(f"--id {min(missing)}: nothing has this id. Check the paths.")
    slugs = {profile.slug for profile in catalog.select(families)}

    def in_families(item: Stored) -> bool:
        if isinstance(item, Crasher):
            return item.finding.sample.setup.format in slugs
        try:
            return format_of(item).slug in slugs
        except UnsupportedError:
            return len(slugs) == 1

    chosen = [item for item, name in zip(items, names, strict=True) if not wanted or wanted & name]
    return [item for item in chosen if not families or in_families(item)]


def _stored_aim(item: Stored) -> Aim | None:
    if isinstance(item, Crasher):
        return item.finding.sample.setup.aim
    return item.sidecar.aim if item.sidecar else None


def _is_private(item: Stored, judgement: Judgement) -> bool:
    if any(way.area == "time" for way in judgement.ways):
        return True
    return isinstance(item, Crasher) and any(sample.private for sample in item.finding.samples)


class Replayer:
    def __init__(
        self, targets: Targets, overrides: Overrides, known: Mapping[str, Known] | None = None
    ) -> None:
        """With a baseline's entries, even none, it also finds out how far what used to fail is fixed."""
        self._fixes = None if known is None else Fixes(targets, known)
        self._targets = targets
        self._overrides = overrides
        self._unopened: dict[Aim, FuzzcallError] = {}
        self._valid_tools: set[str] = set()

    def all(self, items: Sequence[Stored], engines: Sequence[str]) -> Iterator[Result]:
        """With no engines named, each item runs on the one that it was found on, or else the default."""
        named: Sequence[str | None] = list(dict.fromkeys(engines)) or [None]
        pairs = [(item, engine) for engine in named for item in items]
        # So that a bad spec stops the run before any work.
        for spec in {self._aim(item, engine).engine for item, engine in pairs}:
            specs.check(spec)
        return (self.one(item, engine) for item, engine in pairs)

    def one(self, item: Stored, spec: str | None) -> Result:
        aim = self._aim(item, spec)
        engine = self._targets.engine(aim.engine, aim.plugin)
        target: Target | None = None
        ran: tuple[str, ...] = ()
        try:
            aim = self._with_format(aim, item)
            target = self._open(aim)
            judgement, ran = self._judge(target, item)
        except UnsupportedError as error:
            judgement = Judgement(status="unsupported", reason=str(error))
        except DiscardError as error:
            judgement = Judgement(status="error", reason=f"no model could write this output: {error}")
        except HarnessError as error:
            judgement = Judgement(status="error", reason=str(error))
        own_engine = isinstance(item, Crasher) and item.finding.engine == engine.name
        stored = _stored_aim(item)
        result = Result(
            id=item.id,
            family=item.family,
            where=item.where,
            engine=engine.name,
            version=engine.version,
            spec=aim.engine,
            baseline_key=item.id if own_engine else f"{engine.name}:{item.id}",
            format=aim.format,
            private=_is_private(item, judgement),
            found_here=own_engine or (stored is not None and stored.engine.partition("@")[0] == engine.name),
            setup=target.setup if target else None,
            ran=ran,
            judgement=judgement,
        )
        return result.but(fix=self._fixes.of(target, item, result)) if target and self._fixes else result

    def _aim(self, item: Stored, spec: str | None) -> Aim:
        given = self._overrides
        stored = _stored_aim(item) or Aim(engine=specs.DEFAULT, format="")
        try:
            aim = trusted_aim(stored.but(model=None) if given.model else stored, spec, given.plugin)
        except FuzzcallError as error:
            raise FuzzcallError(f"{item.where}: {error}") from error
        return aim.but(
            tool_parser=given.tool_parser or aim.tool_parser,
            reasoning_parser=given.reasoning_parser or aim.reasoning_parser,
        )

    def _with_format(self, aim: Aim, item: Stored) -> Aim:
        if model := self._overrides.model:
            profile = catalog.load_model(model).profile
            return aim.but(format=profile.slug, model=profile.origin)
        if isinstance(item, Crasher) or aim.model:
            return aim
        try:
            return aim.but(format=format_of(item).slug)
        except UnsupportedError:
            profile, *others = catalog.select(self._overrides.families)
            if others:
                raise
            return aim.but(format=profile.slug)

    def _open(self, aim: Aim) -> Target:
        if aim not in self._unopened:
            try:
                return self._targets.open(aim)
            except (UnsupportedError, HarnessError) as error:
                self._unopened[aim] = error
        raise self._unopened[aim].with_traceback(None)

    def _beside(self, first: Target, sample: Sample) -> Target:
        """The target of a crasher's further sample: the first one's engine, on this sample's format."""
        aim, own = first.setup.aim, sample.setup.aim
        if aim.format == own.format or self._overrides.model:
            return first
        if aim.model or own.model or aim.tool_parser or aim.reasoning_parser:
            raise UnsupportedError("The first sample's model and parsers do not read this format.")
        return self._open(aim.but(format=own.format))

    def _judge(self, target: Target, item: Stored) -> tuple[Judgement, tuple[str, ...]]:
        if isinstance(item, Crasher):
            return judge_crasher(target, item.finding, partial(self._beside, target))
        if item.assumes:
            raise UnsupportedError(f"It assumes {', '.join(item.assumes)}, which no chat handler provides.")
        self._check_tools(item)
        try:
            return judge_fixture(target, item, self._overrides.strategies)
        except Unresolvable as error:
            raise HarnessError(f"a tool's $ref {error.ref} is not inside its schema") from error

    def _check_tools(self, record: Record) -> None:
        for tool in record.offered:
            # Records share their tools, and checking a schema costs more than a parse.
            if repr(tool) not in self._valid_tools:
                require_valid_schema(tool, record.where)
                self._valid_tools.add(repr(tool))
