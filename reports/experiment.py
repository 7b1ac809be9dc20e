"""What a setting really did: for the terminal, and as JSON, a CSV file and a page with one plot."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
import pandas as pd

from prunebench import status
from prunebench.billing.money import dollars
from prunebench.deciding.experiment import ADJUSTED, Experiment
from prunebench.deciding.rule import MIN_CONVERSATIONS, Verdict
from prunebench.deciding.sides import MEASURES, Change
from prunebench.errors import writing
from prunebench.phrases import counted, listed
from prunebench.store import Json
from reports import page, wording
from reports.figures import SETTINGS, Plot, Sheet
from reports.terminal import print_table

FORMAT_VERSION = 1
LABELS = dict(zip(MEASURES, ("Cost", "Steps", "Re-reads", "Failed calls", "Success"), strict=True))
HEADER = ["On average", "Control (not pruned)", "Treated (pruned)", "Change (95% interval)"]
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
        return self.experiment.outcome.verdict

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
        findings = self.experiment.outcome.findings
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
        more = self.experiment.outcome.more_conversations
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
    def rows(self) -> list[list[str]]:
        def mean(name: str, value: float) -> str:
            return {"cost": dollars(value), "success": f"{value:.1%}"}.get(name, f"{value:,.1f}")

        def note(name: str) -> str:
            return ", adjusted for the conversations' size" if name in ADJUSTED and self.experiment.covariates else ""

        return [
            [LABELS[name], mean(name, change.control), mean(name, change.treated), _change(change) + note(name)]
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
            "more_needed": experiment.outcome.more_conversations if self.verdict is Verdict.INCONCLUSIVE else None,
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
        self.page = out / "compare.html"
        with writing(out), matplotlib.rc_context(SETTINGS):
            (out / "compare.json").write_text(json.dumps(self.record, indent=1) + "\n", "utf-8")
            self.table.to_csv(out / "compare.csv", index=False, float_format="%.10g")
            template = page.environment().get_template("experiment.html")
            self.page.write_text(template.render(report=self, header=HEADER, plot=self._plot(out)), "utf-8", "replace")

    def show(self) -> None:
        status.show(self.sample)
        if self.rows:
            print_table(HEADER, self.rows)
        status.show("\n".join([*self.notes, f"Page: {self.page}", self.sentence]))

    def _plot(self, folder: Path) -> Plot | None:
        table = self.table.dropna(subset="ratio")
        if table.empty:
            return None
        sheet = Sheet("What the setting changed", 1, width=4.6)
        (panel,) = sheet.panels
        places = range(len(table))
        panel.vlines(places, table.ratio_low, table.ratio_high, color="#0072B2", linewidth=2, label="95% interval")
        panel.plot(places, table.ratio, "o", color="#0072B2", label="measured")
        if self.predicted is not None:
            panel.plot(0.2, self.predicted, "D", color="#D55E00", label="predicted by the sweep")
        panel.axhline(1, color="black", linewidth=1, linestyle="--", label="the control")
        panel.set_xticks(places, [LABELS[name] for name in table.measure])
        top = min(max(1.2, panel.get_ylim()[1]), max(3, table.ratio.max() * 1.3))
        panel.set(title="Treated, as a share of the control", xlim=(-0.5, len(table) - 0.5), ylim=(0, top))
        panel.yaxis.set_major_formatter(lambda value, _: f"{value:.0%}")
        sheet.add_key([self.sample, "All figures are from recorded usage."])
        return sheet.save(folder, "compare", "compare", None)


def _share(change: Change) -> str:
    low, high = change.interval
    return f"{change.ratio:.0%}" + ("" if math.isnan(low) else f" ({low:.0%} to {high:.0%})")


def _change(change: Change) -> str:
    low, high = change.interval
    interval = "" if math.isnan(low) else f" ({wording.percent(low - 1)} to {wording.percent(high - 1)})"
    return wording.percent(change.ratio - 1) + interval
