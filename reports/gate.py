"""The gate's result: its Summary, and the same as JSON, JUnit XML and Markdown."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from prunebench.deciding import comparison
from prunebench.deciding.gate import Ruling
from prunebench.deciding.rule import Finding, Verdict, deciding, more_conversations
from prunebench.deciding.scores import FULL
from prunebench.deciding.standings import Standing, standing_of
from prunebench.errors import writing
from prunebench.phrases import counted, listed
from prunebench.setting import override
from prunebench.store import Json
from reports import ci_files, notes, wording
from reports.analysis import Analysis
from reports.shares import WHOLE, by_probe
from reports.summary import Column, Figures, Listing, Row, Summary, Table
from reports.viewer import Viewer

FORMAT_VERSION = 1
CASES_LISTED = 5
NO_ADVICE = {"format_version": 1, "outcome": "cannot_tell", "sentence": "A gate gives a verdict and no advice."}
FINDINGS = [Column("Before"), Column("Now"), Column("Change", "95% interval"), Column("Verdict"), Column("Why")]


@dataclass
class GateReport:
    analysis: Analysis
    row: int
    deciding: list[Ruling]
    informing: list[Ruling]
    recommendation = NO_ADVICE

    def __post_init__(self) -> None:
        self._finding = deciding(deciding(ruling.findings) for ruling in self.deciding)
        self._ruling = next(r for r in reversed(self.deciding) if any(f is self._finding for f in r.findings))
        self._scores, self._against, self._baseline = self._ruling.scores, self._ruling.against, self._ruling.baseline
        self._before = "at the baseline" if self._baseline else "with no pruning"

    @property
    def folder(self) -> Path:
        return self.analysis.folder

    @property
    def verdict(self) -> Verdict:
        return self._finding.verdict

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def exit_code(self) -> int:
        return int(self.verdict)

    @property
    def sentence(self) -> str:
        return f"{self.verdict.name}: {self.summary.heading} {self.summary.sentence}"

    @property
    def notes(self) -> list[str]:
        summary = self.summary
        return [*summary.sure, *summary.warnings, *(listing.title for listing in summary.listings)]

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer(self.analysis, self._scores, [self.row], self._against)

    @cached_property
    def summary(self) -> Summary:
        next_step, code = self._next_step()
        titles = {id(ruling): "" for ruling in self.deciding} | {id(r): ", for information" for r in self.informing}
        return Summary(
            data=notes.data_line(self._scores),
            verdict=self.verdict.name,
            heading=self._heading(),
            sentence=" ".join(filter(None, [self._what_happened(), self._what_was_changed()])),
            table=self._table(),
            sure=self._how_sure(),
            links=self.viewer.worse_links(self.row, self._against),
            next_step=next_step,
            code=code,
            warnings=self._not_held() + notes.warnings(self.analysis.scores, [self.row]),
            listings=notes.not_scored(self.analysis, [self.row]) + self._edits(),
            details=[(_title(ruling) + titles[id(ruling)], _findings(ruling)) for ruling in self._rulings],
            notes=notes.what_ran(self.analysis.scores),
        )

    @property
    def _rulings(self) -> list[Ruling]:
        return sorted([*self.deciding, *self.informing], key=lambda ruling: ruling.against)

    @cached_property
    def _needs_a_model(self) -> bool:
        standing, _ = standing_of(self._scores, self.row, self._ruling.findings, self.analysis.goal)
        is_unread = self._scores.cases["needs_a_model"][self.row].any()
        has_a_model = self._scores.manifest.models.judges_a_real_model
        return bool(standing is Standing.NEEDS_A_MODEL and is_unread and not has_a_model)

    @cached_property
    def _at_stake(self) -> np.ndarray | None:
        """The probes that both sides have and either prunes, if there are any."""
        cases = self._scores.cases
        stake = (cases["pruned"][self.row] | cases["pruned"][self._against]) & cases["ran"][self._against]
        return stake if stake.any() else None

    @cached_property
    def _figures(self) -> Figures:
        return Figures(self._scores, [self._against, self.row], self._at_stake)

    def _table(self) -> Table:
        figures, label = self._figures, self._scores.cells[self.row].label
        before = ("Baseline", self._baseline.cell) if self._baseline else ("No pruning", "the whole history")
        now = figures.of(self.row, self._needs_a_model), figures.shares(self.row), self.viewer.address(self.row)
        rows = [
            Row(*before, figures.of(self._against), figures.shares(self._against)),
            Row("Now" if self._baseline else "This setting", label, *now),
        ]
        table = figures.table(rows)
        if self._at_stake is None or not table.caption:
            return table
        return table._replace(caption=f"{table.caption} Only pruned ones count.")

    def _heading(self) -> str:
        subject, finding = "This change" if self._baseline else "This setting", self._finding
        if self._needs_a_model:
            return "Run this again with your model."
        if self.verdict is not Verdict.FAIL:
            return f"{subject} is {'safe' if self.passed else 'not shown to be safe'}."
        if finding.metric == "cost":
            return f"{subject} costs more."
        if math.isnan(finding.loss):
            return f"{subject} is unusable."
        is_of_answers = self._scores.about[finding.metric].needs == "answer"
        return f"{subject} loses {'answers' if is_of_answers else 'what it needs'}."

    def _what_happened(self) -> str:
        finding, lead = self._finding, self._figures.lead
        if self._needs_a_model:
            return "It rewords the history or changes its order, and the scores of this run cannot read that."
        if math.isnan(finding.loss) or not lead:
            return wording.sentence(finding.reason)
        before, now = (by_probe(self._scores, lead.metrics, row) for row in (self._against, self.row))
        inside = ~np.isinf(before) & ~np.isinf(now) & (True if self._at_stake is None else self._at_stake)
        were, are = (int((values[inside] >= WHOLE).sum()) for values in (before, now))
        if self.verdict is Verdict.FAIL and are >= were:  # another score decided
            return f"It loses {wording.share_of(self._scores.about[finding.metric], finding.loss)}."
        scored = int((inside & ~np.isnan(before + now)).sum())
        counts = f"Of {counted(int(inside.sum()), lead.noun)}, {were:,} {lead.past} {self._before}, and {are:,} now."
        return counts if scored == inside.sum() else f"{counts} Only {scored:,} could be scored on both sides."

    def _what_was_changed(self) -> str:
        baseline, cell = self._baseline, self._scores.cells[self.row]
        if not baseline or baseline.cell == cell.label:
            return ""
        old, new = baseline.params, cell.flat_params
        changed = [name for name in {**old, **new} if old.get(name) != new.get(name)]
        if baseline.strategy != cell.strategy or len(changed) != 1 or old.keys() != new.keys():
            return f"The setting went from {baseline.cell} to {cell.label}."
        return f"The {changed[0]} went from {override(old[changed[0]])} to {override(new[changed[0]])}."

    def _how_sure(self) -> list[str]:
        measured = [finding for finding in self._ruling.findings if not math.isnan(finding.loss)]
        found = []
        if measured and not self._needs_a_model:
            finding = deciding(measured)
            allowed = wording.tolerance(finding.test.tolerance)
            found.append(f"It {wording.loss_on(self._scores.about[finding.metric], finding)}, and you allow {allowed}.")
            if finding.verdict is Verdict.INCONCLUSIVE:
                found.append(wording.sentence(finding.reason))
        is_unread = not self._needs_a_model and not self._scores.manifest.models.answerer_is_real
        if is_unread and self._scores.counts.rewritten[self.row].any():
            found.append("It rewrites text, and no model has read the rewritten history. answerer=endpoint does that.")
        if cost := next((finding for finding in self._ruling.findings if finding.metric == "cost"), None):
            found.append(f"The bill changes by {wording.percent(cost.drift.mean, 0)}.")
            found += notes.no_times(self._scores, self.row, self._against)
        pruned, unit = self._scores.pruned_conversations(self.row), wording.unit(self._scores)
        found.append(f"It prunes {pruned:,} of {counted(len(self._scores.conversations), unit)}.")
        return found + notes.where_it_suffers(self.analysis, self.row) + notes.sees_little(self._scores)

    def _next_step(self) -> tuple[str, str]:
        if self._needs_a_model:
            return "Add this to the same command.", notes.to_ask_a_model(self._scores)
        if self.passed:
            return "Merge it." if self._baseline else "Write a baseline, so that CI holds later changes to it.", ""
        if self.verdict is Verdict.FAIL:
            if self._baseline:
                return "Undo the change or, if you accept it, write the baseline again with update_baseline=true.", ""
            return "Try a setting that prunes otherwise. prunebench sweep compares many.", ""
        if more := more_conversations(self._ruling.findings):
            return f"Add about {more:,} more {wording.unit(self._scores)}s that it prunes.", ""
        if comparison.not_scored(self.analysis.scores, self.row):
            return notes.RETRY, ""
        if self._baseline and self._finding is not comparison.NOT_COVERED:
            return "Write the baseline again, with update_baseline=true and the setting that it holds.", ""
        return "Add questions about the chats that it prunes, and run this again.", ""

    def _not_held(self) -> list[str]:
        found = []
        for ruling in self._rulings:
            reasons = {"has an earlier version of": ruling.changed_metrics, "lacks": ruling.lacking_metrics}
            for reason, names in reasons.items():
                if names:
                    again = "To gate on that, run the same command with update_baseline=true."
                    found.append(f"Not held: the baseline {reason} {listed(names)}. {again}")
        return found

    def _edits(self) -> list[Listing]:
        if not (match := self._rulings[-1].match):
            return []
        groups = {"New since the baseline, and not gated": match.new, "Changed, and not gated": match.changed}
        removed = [Listing(f"Removed since the baseline ({len(match.removed):,})", match.removed)]
        return notes.named(self.analysis, groups) + (removed if match.removed else [])

    @cached_property
    def worst_cases(self) -> list[Json]:
        return self.viewer.worst_cases(self.row, self._against, CASES_LISTED)

    @property
    def record(self) -> Json:
        """What gate.json holds."""
        scores, match = self.analysis.scores, self._rulings[-1].match
        worse = np.flatnonzero(comparison.changes(self._scores, self.row, self._against) < 0)
        found = {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict.name,
            "sentence": self.sentence,
            "notes": self.notes,
            "metric": self._finding.metric,
            "cell": scores.cells[self.row].label,
            "standing": self.analysis.advice.records[self.row].standing.value,
            "prunes": wording.extent(scores, self.row),
            "prices": notes.prices_label(scores),
            "changed_metrics": self._rulings[-1].changed_metrics,
            "lacking_metrics": self._rulings[-1].lacking_metrics,
            "not_scored": {scores.probes[at].name: why for at, why in comparison.not_scored(scores, self.row).items()},
            "edits": match and {"new": match.new, "changed": match.changed, "removed": match.removed},
            "comparisons": [self._comparison(ruling) for ruling in self._rulings],
            "cases_worse": len(worse),
            "worse": [scores.probes[probe].name for probe in worse],
            "worst_cases": self.worst_cases,
        }
        return dict(wording.without_nan(found))

    def _comparison(self, ruling: Ruling) -> Json:
        return {
            "against": "full" if ruling.against == FULL else "baseline",
            "rule": ruling.rule,
            "decides": any(ruling is each for each in self.deciding),
            "verdict": ruling.verdict.name,
            "metrics": [*map(_finding_record, ruling.findings)],
        }

    def write(self, out: Path) -> None:
        label, cases = self._scores.cells[self.row].label, [*map(wording.case_line, self.worst_cases)]
        suites = {f"{label}: {_title(ruling)}": ruling.findings for ruling in self.deciding}
        files = {
            "gate.json": json.dumps(self.record, indent=1),
            "gate.xml": ci_files.junit(suites, cases, self.notes),
            "gate.md": ci_files.markdown(self.summary, cases),
        }
        out.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with writing(out / name):
                (out / name).write_text(text + "\n", "utf-8", errors="replace")


def _title(ruling: Ruling) -> str:
    return f"Every score against {'the baseline' if ruling.baseline else 'no pruning'}, by the {ruling.rule} rule"


def _findings(ruling: Ruling) -> Table:
    def figures(finding: Finding) -> list[str]:
        means = (wording.number(value, "valid") for value in (finding.reference, finding.mean))
        return [*means, wording.drift(finding.drift), finding.verdict.name, finding.reason]

    return Table(FINDINGS, [Row(finding.metric, "", figures(finding)) for finding in ruling.findings])


def _finding_record(finding: Finding) -> Json:
    low, high = finding.drift.interval
    return {
        "metric": finding.metric,
        "verdict": finding.verdict.name,
        "reason": finding.reason,
        "mean": finding.mean,
        "reference": finding.reference,
        "drift": finding.drift.mean,
        "drift_low": low,
        "drift_high": high,
        "more_conversations": finding.more_conversations,
    }
