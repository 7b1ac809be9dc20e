"""The gate's result: for the terminal, and as JSON, JUnit XML and Markdown."""

import json
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from prunebench import status
from prunebench.deciding.baseline import Baseline
from prunebench.deciding.extent import Extent, extent_of, weak_spot
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import Finding, Outcome, Rule, Verdict
from prunebench.deciding.scores import Scores
from prunebench.errors import writing
from prunebench.phrases import counted
from prunebench.store import Json
from reports import setup, wording
from reports.terminal import print_table
from reports.worse_cases import CASES_SHOWN, WorseCases, worse_cases

FORMAT_VERSION = 1
HEADER = ["metric", "reference", "this cell", "drift (95% interval)", "verdict", "why"]


@dataclass(frozen=True)
class Comparison:
    against: str
    rule: Rule
    outcome: Outcome
    decides: bool
    baseline: Baseline | None = None

    @property
    def title(self) -> str:
        return f"Against {self.against}, by the {self.rule} rule" + ("" if self.decides else " (for information only)")

    @property
    def rows(self) -> list[list[str]]:
        def score(value: float) -> str:
            return wording.MISSING if math.isnan(value) else f"{value:.3f}"

        findings = self.outcome.findings
        return [
            [f.metric, score(f.reference), score(f.mean), wording.drift(f.drift), f.verdict.name, f.reason]
            for f in findings
        ]

    @property
    def record(self) -> Json:
        return {
            "against": "baseline" if self.baseline else "full",
            "rule": self.rule,
            "decides": self.decides,
            "verdict": self.outcome.verdict.name,
            "metrics": [*map(_finding_record, self.outcome.findings)],
        }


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


@dataclass
class GateReport:
    folder: Path
    scores: Scores
    row: int
    goal: Goal
    comparisons: list[Comparison]

    @cached_property
    def _deciding(self) -> tuple[Comparison, Finding]:
        deciding = [comparison for comparison in self.comparisons if comparison.decides]
        finding = Outcome([comparison.outcome.deciding for comparison in deciding]).deciding
        return next(c for c in deciding if c.outcome.deciding is finding), finding

    @property
    def verdict(self) -> Verdict:
        return self._deciding[1].verdict

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def exit_code(self) -> int:
        return int(self.verdict)

    @property
    def sentence(self) -> str:
        comparison, finding = self._deciding
        label = self.scores.cells[self.row].label
        moved = "" if math.isnan(finding.drift.mean) else f", which moves {wording.drift(finding.drift)}"
        lead = "The closest metric is" if self.verdict is Verdict.PASS else "Decided by"
        why = f"{lead} {finding.metric}{moved}: {finding.reason}"
        if finding.metric == "quality":
            why = finding.reason[0].upper() + finding.reason[1:]
        spot = setup.where_it_suffers(self.scores, weak_spot(self.scores, self.row, self.goal))
        return " ".join(filter(None, [f"{self.verdict.name}: {label} against {comparison.against}. {why}.", spot]))

    @cached_property
    def changed_metrics(self) -> list[str]:
        baselines = [comparison.baseline for comparison in self.comparisons if comparison.baseline]
        return baselines[0].changed_metrics(self.scores, self.row) if baselines else []

    @cached_property
    def _extent(self) -> Extent:
        return extent_of(self.scores, self.row)

    @property
    def notes(self) -> list[str]:
        found = [setup.what_it_prunes(self._extent), setup.basis(self.scores, self.row)]
        if baseline := self._deciding[0].baseline:
            either = int(baseline.pruned_by_either(self.scores, self.row).sum())
            found.insert(1, f"Against the baseline, they are held on the {either:,} that either side prunes.")
        found += setup.fallbacks(self.scores, self.row)
        found += [f"Prices: {setup.prices_label(self.scores)}.", *setup.warnings(self.scores)]
        if changed := self.changed_metrics:
            found.append(
                f"Not held to the baseline, which has an earlier version of each: {', '.join(changed)}. "
                "To gate on them again, run the same command with update_baseline=true."
            )
        return found

    @property
    def worst_cases(self) -> list[Json]:
        return self._worse.worst

    @cached_property
    def _worse(self) -> WorseCases:
        """Against whichever reference decided."""
        return worse_cases(self.folder, self.scores, self.row, self._deciding[0].baseline)

    @property
    def _worse_title(self) -> str:
        count, total = self._worse.total, self._extent.of_probes
        return f"{count:,} of {counted(total, 'case')} got worse" + (
            f". The worst {CASES_SHOWN}" if count > CASES_SHOWN else ""
        )

    def publish(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in (("gate.json", self._json()), ("gate.xml", self._junit()), ("gate.md", self._markdown())):
            with writing(out / name):
                (out / name).write_text(text + "\n", "utf-8", errors="replace")
        for comparison in self.comparisons:
            status.show(f"\n{comparison.title}:")
            print_table(HEADER, comparison.rows)
        if self.worst_cases:
            status.show("\n  ".join([f"\n{self._worse_title}:", *map(_describe, self.worst_cases)]))
        status.show("\n".join(["", *self.notes, f"gate.json, gate.xml and gate.md are in {out}", self.sentence]))

    def _json(self) -> str:
        record = {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict.name,
            "sentence": self.sentence,
            "notes": self.notes,
            "metric": self._deciding[1].metric,
            "prunes": self._extent._asdict(),
            "cases_worse": self._worse.total,
            "cell": self.scores.cells[self.row].label,
            "rests_on": setup.basis(self.scores, self.row),
            "prices": setup.prices_label(self.scores),
            "changed_metrics": self.changed_metrics,
            "comparisons": [comparison.record for comparison in self.comparisons],
            "worst_cases": self.worst_cases,
        }
        return json.dumps(wording.without_nan(record), indent=1)

    def _junit(self) -> str:
        root = ElementTree.Element("testsuites")
        root.extend([self._suite(comparison) for comparison in self.comparisons if comparison.decides])
        ElementTree.indent(root)
        return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode")

    def _suite(self, comparison: Comparison) -> ElementTree.Element:
        """INCONCLUSIVE is an error and not a skip, since a CI server shows a skip as green."""
        verdicts = [finding.verdict for finding in comparison.outcome.findings]
        name = _one_line(f"{self.scores.cells[self.row].label} against {comparison.against}")
        suite = ElementTree.Element(
            "testsuite",
            tests=str(len(verdicts)),
            failures=str(verdicts.count(Verdict.FAIL)),
            errors=str(verdicts.count(Verdict.INCONCLUSIVE)),
            name=name,
        )
        for finding in comparison.outcome.findings:
            test = ElementTree.SubElement(suite, "testcase", classname=name, name=finding.metric)
            if finding.verdict is not Verdict.PASS:
                message = f"{finding.verdict.name}: {_one_line(finding.reason)}; drift {wording.drift(finding.drift)}"
                tag = "failure" if finding.verdict is Verdict.FAIL else "error"
                ElementTree.SubElement(test, tag, message=message).text = "\n".join(map(_describe, self.worst_cases))
        ElementTree.SubElement(suite, "system-out").text = "\n".join(map(_one_line, self.notes))
        return suite

    def _markdown(self) -> str:
        lines = [f"## prunebench gate: {self.verdict.name}", "", _code(self.sentence)]
        for comparison in self.comparisons:
            lines += ["", _code(comparison.title), ""]
            rows = [[*row[:-1], _code(row[-1]).replace("|", "\\|")] for row in comparison.rows]  # it may quote an error
            lines += [f"| {' | '.join(row)} |" for row in (HEADER, ["---"] * len(HEADER), *rows)]
        lines += ["", *(f"- {_code(note)}" for note in self.notes)]
        if self.worst_cases:
            lines += [
                "",
                "### Worst cases",
                "",
                f"{self._worse_title}:",
                "",
                *(f"- {_code(_describe(case))}" for case in self.worst_cases),
            ]
        return "\n".join(lines)


def gate_headline(folder: Path, scores: Scores) -> list[str]:
    """Where a gate made this run, its verdict and then its notes."""
    if "baseline" not in scores.manifest.config or not (folder / "gate.json").exists():
        return []
    record = json.loads((folder / "gate.json").read_text("utf-8"))
    return [record["sentence"], *record["notes"]] if "sentence" in record else []


def _describe(case: Json) -> str:
    lost = ", ".join(f"{metric} {old:.2f} → {now:.2f}" for metric, (old, now) in case["lost"].items())
    quoted = [f'{field}: "{case[field][:120]}"' for field in ("question", "answer") if case.get(field)]
    gone = [
        f"lost message {each['message']}" + (f': "{each["text"]}"' if each["text"] else "")
        for each in case["lost_messages"]
    ]
    return _one_line("; ".join(filter(None, [case["case"], case["fault"], lost, *quoted, *gone])))


def _one_line(text: str) -> str:
    """Control characters would steer a terminal, and XML cannot hold them."""
    return "".join(character if character.isprintable() else " " for character in text)


def _code(text: str) -> str:
    """A code span is the one place where Markdown makes no link, mention or tag of a user's text."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {_one_line(text)} {fence}"
