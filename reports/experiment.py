"""What a setting really did: for the terminal, and as JSON, a CSV file and a page."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from prunebench.billing.money import dollars
from prunebench.deciding.experiment import ADJUSTED, Experiment
from prunebench.deciding.rule import MIN_CONVERSATIONS, Verdict, deciding, more_conversations
from prunebench.deciding.sides import MEASURES, Change
from prunebench.errors import writing
from prunebench.phrases import counted, listed
from prunebench.store import Json
from reports import page, terminal, wording
from reports.summary import Column, Row, Summary, Table

FORMAT_VERSION = 1
LABELS = dict(zip(MEASURES, ("Cost", "Steps", "Re-reads", "Failed calls", "Success"), strict=True))
COLUMNS = [Column("Control", "not pruned"), Column("Treated", "pruned"), Column("Change", "95% interval")]
HEADINGS = {
    Verdict.PASS: ("Keep the pruner.", "Roll it out to the rest of your traffic."),
    Verdict.FAIL: ("Turn the pruner off.", "Go back to the control, and run a sweep on these logs."),
    Verdict.INCONCLUSIVE: ("Do not decide yet.", "Keep both sides running, and compare them again."),
}
_COVARIATES = {"user_turns": "the user's turns", "first_tokens": "the size of the first request"}


@dataclass
class ExperimentReport:
    experiment: Experiment
    randomised: bool  # a hook's holdout drew the sides
    predicted: float | None = None  # the sweep's bill, over that of no pruning
    other_notes: list[str] = field(default_factory=list)
    page: Path | None = None

    @property
    def verdict(self) -> Verdict:
        return deciding(self.experiment.findings).verdict

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def exit_code(self) -> int:
        return int(self.verdict)

    @property
    def sentence(self) -> str:
        if not self.experiment.count:
            return "INCONCLUSIVE: one side has no conversation yet; run the hook with holdout= and without shadow=."
        findings = self.experiment.findings
        reasons = listed(finding.reason for finding in findings if finding.verdict is self.verdict)
        clauses = "; ".join(filter(None, [self._cost_clause(), reasons]))
        sentence = f"{self.verdict.name}: {clauses}{self._what_is_missing()}"
        if not self.randomised and not self.experiment.paired:
            sentence += " (the sides were not assigned at random)"
        return f"{sentence}."

    def _cost_clause(self) -> str:
        cost, parts = self.experiment.changes.get("cost"), []
        if cost and cost.control:
            parts.append(f"the pruned side costs {_share(cost)} of the control")
        if self.predicted is not None:
            parts.append(f"where the sweep predicted {self.predicted:.0%}")
        return ", ".join(parts)

    def _what_is_missing(self) -> str:
        more = more_conversations(self.experiment.findings)
        if self.verdict is Verdict.INCONCLUSIVE and more:
            extent = "tasks" if self.experiment.paired else "conversations on the smaller side"
            if self.experiment.count < MIN_CONVERSATIONS:  # too few to show how widely they differ
                return f"; it takes at least {more:,} more {extent}"
            return f"; about {more:,} more {extent} would tell"
        if self.passed and "success" not in self.experiment.changes:
            return ", but success was not measured, so harm is not ruled out"
        return ""

    @property
    def sample(self) -> str:
        control, treated = self.experiment.control, self.experiment.treated
        if self.experiment.paired:
            return f"{counted(len(control.totals), 'task')} on both sides, paired by id or by their opening request."
        return f"{counted(len(control.totals), 'conversation')} in the control, and {len(treated.totals):,} treated."

    @property
    def notes(self) -> list[str]:
        experiment, found = self.experiment, [self._assignment()]
        control, treated = experiment.control, experiment.treated
        if not self.randomised:
            found.append(f"The pruned side is {treated.name}, and the control is {control.name}.")
        if "success" not in experiment.changes:
            found.append("Success was not measured, so this says nothing of harm to the answers.")
        if control.models and treated.models and control.models != treated.models:
            found.append(f"Only one side used {listed(sorted(control.models ^ treated.models))}.")
        if experiment.unmatched:
            found.append(f"Left out, as only one side has them: {counted(experiment.unmatched, 'task')}.")
        if experiment.covariates and (plain := experiment.plain_change("cost")):
            alike = listed(_COVARIATES[name] for name in experiment.covariates)
            found.append(f"Cost and steps are for conversations alike in {alike}. The plain cost is {_share(plain)}.")
        found += [f"{side.name}: {note}." for side in (control, treated) for note in side.notes]
        return [*found, *self.other_notes]

    def _assignment(self) -> str:
        control, treated = self.experiment.control.times, self.experiment.treated.times
        if self.randomised:
            return "The hook's holdout assigned the sides at random."
        are_apart = control and treated and (max(control) < min(treated) or max(treated) < min(control))
        if self.experiment.paired:
            return "The same tasks ran on both sides" + (", but at different times." if are_apart else ".")
        if are_apart:
            return "The sides were not assigned at random: one is before the other, so any other change counts too."
        return "The sides were not assigned at random by a hook, so they may differ in more than the pruning."

    @property
    def summary(self) -> Summary:
        heading, next_step = HEADINGS[self.verdict]
        assignment, *notes = self.notes
        return Summary(
            data=self.sample.rstrip("."),
            verdict=self.verdict.name,
            heading=heading,
            sentence=wording.sentence(self.sentence.partition(": ")[2]),
            table=Table(COLUMNS, self._rows(), caption="Each figure is a mean, from recorded usage."),
            sure=[assignment],
            next_step=next_step,
            warnings=notes,
        )

    def _rows(self) -> list[Row]:
        def mean(name: str, value: float) -> str:
            return {"cost": dollars(value), "success": f"{value:.1%}"}.get(name, f"{value:,.1f}")

        return [
            Row(
                LABELS[name],
                "adjusted for the conversations' size" if name in ADJUSTED and self.experiment.covariates else "",
                [mean(name, change.control), mean(name, change.treated), _change(change)],
            )
            for name, change in self.experiment.changes.items()
        ]

    @property
    def table(self) -> pd.DataFrame:
        rows = [(name, c.control, c.treated, c.ratio, *c.interval) for name, c in self.experiment.changes.items()]
        return pd.DataFrame(rows, columns=["measure", "control", "treated", "ratio", "ratio_low", "ratio_high"])

    @property
    def record(self) -> Json:
        experiment = self.experiment
        found: Json = {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict.name,
            "sentence": self.sentence,
            "paired": experiment.paired,
            "randomised": self.randomised,
            "n_control": len(experiment.control.totals),
            "n_treated": len(experiment.treated.totals),
            "more_needed": more_conversations(experiment.findings) if self.verdict is Verdict.INCONCLUSIVE else None,
            "predicted_cost_ratio": self.predicted,
        }
        for name in MEASURES:
            change = experiment.changes.get(name)
            figures = (change.ratio, *change.interval) if change else (math.nan,) * 3
            kind, shift = ("drift", 1) if name == "success" else ("ratio", 0)
            for end, figure in zip(("", "_low", "_high"), figures, strict=True):
                found[f"{name}_{kind}{end}"] = figure - shift
            found[name] = {"control": change.control, "treated": change.treated} if change else None
        return dict(wording.without_nan(found | {"notes": self.notes}))

    def __getitem__(self, name: str) -> object:
        return self.record[name]

    def publish(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        with writing(out):
            (out / "compare.json").write_text(json.dumps(self.record, indent=1) + "\n", "utf-8")
            self.table.to_csv(out / "compare.csv", index=False, float_format="%.10g")
        self.page = page.write_summary(self.summary, out / "compare.html")

    def show(self) -> None:
        assert self.page
        terminal.show(self.summary, self.page, names_all=True)


def _share(change: Change) -> str:
    low, high = change.interval
    return f"{change.ratio:.0%}" + (f" ({low:.0%} to {high:.0%})" if low < high else "")


def _change(change: Change) -> str:
    low, high = change.interval
    interval = f" ({wording.percent(low - 1)} to {wording.percent(high - 1)})" if low < high else ""
    return wording.percent(change.ratio - 1) + interval
