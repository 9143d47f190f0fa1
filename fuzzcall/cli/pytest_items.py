"""The pytest plugin's tests: one for each fixture or crasher on each engine."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from fuzzcall.cli.options import FailOn
from fuzzcall.cli.shared import failing_classes, notify
from fuzzcall.engines import specs
from fuzzcall.replay.replayer import Overrides, Replayer
from fuzzcall.replay.result import Gate, Result
from fuzzcall.report.privacy import asked_to_show, concealed, keyed
from fuzzcall.report.replay import detail
from fuzzcall.report.text import one_line
from fuzzcall.store import baseline, crashers, private
from fuzzcall.store.stored import Crasher, Stored, gather, is_fixture_file
from fuzzcall.trials.target import Targets
from fuzzcall.untested import NOTHING_REPLAYED, replay_gaps
from fuzzcall.values.errors import FuzzcallError

_KEYWORD = "fuzzcall_replay"


class Replaying:
    def __init__(self, config: pytest.Config) -> None:
        self.engines: list[str] = list(dict.fromkeys(config.getoption("fuzzcall_engine")))
        try:
            for engine in self.engines:
                specs.check(engine)
            known = baseline.load(config.getoption("fuzzcall_baseline"), updating=False).known
        except FuzzcallError as error:
            raise pytest.UsageError(one_line(str(error))) from error
        self.gate = Gate(failing_classes(FailOn(config.getoption("fuzzcall_fail_on"))), known)
        targets = Targets(notify)
        config.add_cleanup(targets.close)
        self.replayer = Replayer(targets, Overrides(plugin=config.getoption("fuzzcall_plugin")))
        self.results: list[Result] = []
        self._skips: list[bool] = []
        self.last: pytest.Item | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.last = next((item for item in reversed(session.items) if isinstance(item, Replay)), None)

    def gaps(self, item: pytest.Item, result: Result) -> list[str]:
        """Why an unsupported item may not be skipped. The last one answers for a session of skips."""
        # A worker of pytest-xdist sees only some of the items.
        is_last = item is self.last and not hasattr(item.config, "workerinput")
        if is_last and not any(each.tested for each in self.results):
            return [f"{NOTHING_REPLAYED} {result.judgement.reason}"]
        return replay_gaps([result], (), self.gate.known)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and _KEYWORD in report.keywords:
            self._skips.append(report.skipped and not hasattr(report, "wasxfail"))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Catches a session of skips that was spread over workers."""
        spread = session.config.pluginmanager.has_plugin("dsession")
        if spread and self._skips and all(self._skips) and session.exitstatus == pytest.ExitCode.OK:
            notify(f"fuzzcall: {NOTHING_REPLAYED}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        # A project has other JSONL files. Those of a corpus sit beside a family.json.
        in_corpus = is_fixture_file(file_path) and file_path.with_name("family.json").is_file()
        named = file_path.suffix.lower() == ".jsonl" and parent.session.isinitpath(file_path)
        if in_corpus or named or file_path.name in (crashers.FINDING, private.POINTER):
            return StoredFile.from_parent(parent, path=file_path, replaying=self)
        return None


class StoredFile(pytest.File):
    def __init__(self, *, replaying: Replaying, **options: Any) -> None:
        super().__init__(**options)
        self._replaying = replaying

    def collect(self) -> Iterator[pytest.Item]:
        try:
            root = private.root_of(self.path.parent) if self.path.name == private.POINTER else self.path
            items = gather([root]) if root and root.exists() else []
        except FuzzcallError as error:
            raise self.CollectError(one_line(str(error))) from error
        for stored in items:
            for engine in self._replaying.engines:
                name = one_line(
                    f"{stored.finding.shared_id if isinstance(stored, Crasher) else stored.id}[{engine}]"
                )
                yield Replay.from_parent(
                    self, name=name, stored=stored, engine=engine, replaying=self._replaying
                )


class Replay(pytest.Item):
    def __init__(self, *, stored: Stored, engine: str, replaying: Replaying, **options: Any) -> None:
        super().__init__(**options)
        self._stored, self._engine, self._replaying = stored, engine, replaying
        self.keywords[_KEYWORD] = True

    def runtest(self) -> None:
        gate = self._replaying.gate
        try:
            result = self._replaying.replayer.one(self._stored, self._engine)
        except FuzzcallError as error:
            raise pytest.fail.Exception(one_line(str(error)), pytrace=False) from None
        result = keyed(result, gate.known)
        result = result if asked_to_show() else concealed(result)
        judgement = result.judgement
        reason = one_line(judgement.reason)
        self._replaying.results.append(result)
        if result.status == "unsupported":
            if gaps := self._replaying.gaps(self, result):
                pytest.fail(one_line(f"error: {gaps[0]}"), pytrace=False)
            pytest.skip(reason)
        if result.status == "error" or gate.is_new(result):
            pytest.fail(f"{judgement.class_ or 'error'}: {reason}\n{detail(result)}", pytrace=False)
        if result.status == "fail":
            pytest.xfail(f"{'in the baseline' if gate.counts(result) else judgement.class_}: {reason}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
