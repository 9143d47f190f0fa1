"""Turning findings into a corpus of fixtures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from fuzzcall.families.catalog import load_aimed
from fuzzcall.replay.replayer import Overrides, Replayer
from fuzzcall.store import corpus
from fuzzcall.store.crashers import folder_of
from fuzzcall.store.export import (
    NEEDS_SIDECAR,
    exported_sample,
    fixture_record,
    sidecar_for,
    why_no_fixture,
)
from fuzzcall.store.records import Record, Sidecar
from fuzzcall.store.trust import is_harmless, require_trusted_model
from fuzzcall.trials.target import Targets
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Finding, Sample
from fuzzcall.values.verdict import FAILING


class Harvested(NamedTuple):
    id: str
    status: Literal["added", "present", "skipped", "error"]
    detail: str = ""
    """The file that it was added to, or why it was not."""


def _portable(sample: Sample) -> Sidecar:
    """A corpus is shared, so it holds no path or address of this machine."""
    aim = sample.setup.aim
    engine = aim.engine if is_harmless(aim.engine) else sample.setup.engine
    return sidecar_for(sample).but(aim=aim.but(engine=engine, plugin=aim.plugin and Path(aim.plugin).name))


@dataclass(frozen=True)
class Harvest:
    targets: Targets
    root: Path
    engines: Sequence[str] = ()
    """If any, only their findings are taken, and replayed on them."""
    plugin: Path | None = None
    include_dos: bool = False
    include_own_tools: bool = False

    def all(self, findings: Sequence[Finding], out: Path) -> Iterator[Harvested]:
        with corpus.locked(self.root):
            present = corpus.names_in(self.root)
            start = 0
            # Batches double: the first results show at once, and rewriting files takes linear time in all.
            while chosen := findings[start : 2 * start + 1]:
                yield from self._saved(chosen, present, out)
                start += len(chosen)

    def _saved(self, findings: Sequence[Finding], present: set[str], out: Path) -> list[Harvested]:
        batch = corpus.Batch(self.root)
        try:
            return [
                Harvested(each.shared_id, "present")
                if each.id in present
                else self._one(each, folder_of(out, each), batch)
                for each in findings
            ]
        finally:
            batch.write()

    def _may_publish(self, sample: Sample) -> bool:
        stalls = sample.verdict.area == "time"
        return (self.include_dos or not stalls) and (self.include_own_tools or not sample.own_tools)

    def _one(self, finding: Finding, folder: Path, batch: corpus.Batch) -> Harvested:
        id = finding.shared_id

        def skipped(reason: str) -> Harvested:
            return Harvested(id, "skipped", reason)

        if finding.denies_service and not self.include_dos:
            return skipped(
                "it can be a denial-of-service fault: disclose it privately, or pass --include-dos"
            )
        if finding.sample.own_tools and not self.include_own_tools:
            return skipped("it holds text from your --tools: pass --include-own-tools to publish that")
        finding = finding.but(samples=tuple(filter(self._may_publish, finding.samples)))
        try:
            for each in finding.samples:
                require_trusted_model(each.setup.aim)
        except FuzzcallError as error:
            return skipped(str(error))
        # The spec's family.json names each model at a commit.
        pinned = tuple(sample for sample in finding.samples if load_aimed(sample.setup.aim).profile.revision)
        if not pinned:
            return skipped("its model is not pinned to a revision")
        finding = finding.but(samples=pinned)
        sample, data = exported_sample(finding), fixture_record(finding)
        if sample is None or data is None:
            return skipped(why_no_fixture(finding) or "")
        plugin = str(self.plugin) if self.plugin else None
        spec = next((s for s in self.engines if self.targets.engine(s, plugin).name == finding.engine), None)
        if self.engines and spec is None:
            return skipped(f"it was found on {finding.engine}, which no --engine names")

        record = Record.model_validate(data | {"where": str(folder), "sidecar": sidecar_for(sample)})
        result = Replayer(self.targets, Overrides(plugin=self.plugin)).one(record, spec)
        if result.status == "error":
            return Harvested(id, "error", result.judgement.reason)
        if result.judgement.class_ not in FAILING:
            return skipped(result.judgement.reason or f"it no longer fails on {result.label}")
        format = load_aimed(sample.setup.aim)
        bare = Overrides(model=sample.setup.aim.model, plugin=self.plugin)
        alone = Replayer(self.targets, bare).one(record.but(sidecar=None), result.spec)
        data["tags"] = [tag for tag in data["tags"] if tag != NEEDS_SIDECAR]
        if alone.judgement.spec_status != "fail":
            data["tags"].append(NEEDS_SIDECAR)
        file = batch.add(finding.engine, format, data, _portable(sample))
        return Harvested(id, "added", str(file))
