"""How a run ends: its files, its summary and its exit code."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzcall.campaign.gate.run import GateSummary
from fuzzcall.campaign.recheck import updated_baseline
from fuzzcall.campaign.run import Summary
from fuzzcall.cli.shared import notify, print_json
from fuzzcall.report.gate import gate_json, gate_markdown, show_gate
from fuzzcall.report.junit import write_junit
from fuzzcall.report.machine import summary_json, summary_junit
from fuzzcall.report.summary import show_summary
from fuzzcall.store import baseline
from fuzzcall.store.files import write_text
from fuzzcall.untested import with_run_gaps
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.verdict import Class


@dataclass(frozen=True)
class Ending:
    out: Path
    asked: Sequence[str]
    """The families and formats that the user named."""
    known: Mapping[str, baseline.Known]
    updated: Path | None
    """The baseline to write."""
    classes: Collection[Class]
    junit: Path | None
    as_json: bool
    skipped_tools: int = 0

    def of(self, result: Summary | GateSummary, markdown: Path | None, show_changed: bool) -> int:
        gate, summary = (result, result.summary) if isinstance(result, GateSummary) else (None, result)
        if summary.engines and not summary.cases:
            if summary.interrupted:
                return 130
            reasons = (*summary.errors, *summary.unsupported.values(), "Give a larger budget.")
            raise FuzzcallError(f"Nothing was tested. {reasons[0]}")
        known = self.known
        accepted = updated_baseline(known, summary.findings, summary.fixed) if self.updated else known
        failing = {
            f.id for f in summary.findings if f.verdict.class_ in self.classes and not f.is_in(accepted)
        }
        # A gate that follows a diff chooses its own formats, and names the lines that it did not run.
        may_skip = bool(failing) or bool(gate and gate.change and not self.asked)
        summary = with_run_gaps(summary, self.asked, known, may_skip)
        summary = replace(summary, skipped_tools=self.skipped_tools)
        gate = gate and replace(gate, summary=summary)
        # Neither a file nor the summary may be lost because the other cannot be written.
        try:
            if self.updated:
                baseline.save(self.updated, dict(accepted))
                notify(f"Wrote {len(accepted)} known failures to {self.updated}.")
            if self.junit:
                write_junit(self.junit, summary_junit(summary, self.out, failing))
            if gate and markdown:
                write_text(markdown, gate_markdown(gate, self.out, known))
        finally:
            self._show(summary, gate, show_changed)
        return 130 if summary.interrupted else 2 if summary.errors else int(bool(failing))

    def _show(self, summary: Summary, gate: GateSummary | None, show_changed: bool) -> None:
        out, known = self.out, self.known
        if self.as_json:
            print_json(
                gate_json(gate, out, known, show_changed) if gate else summary_json(summary, out, known)
            )
        else:
            print(show_gate(gate, out, known, show_changed) if gate else show_summary(summary, out, known))
