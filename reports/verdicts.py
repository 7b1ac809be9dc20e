"""The gate's result: for the terminal, and as JSON, JUnit XML and Markdown."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from prunebench.deciding.baseline import Baseline
from prunebench.deciding.rule import Finding, Outcome, Rule, Verdict
from prunebench.deciding.scores import Scores, losses
from prunebench.errors import writing
from prunebench.store import Case, Json, Result, RunFolder
from prunebench.store.privacy import shareable
from reports import setup, wording
from reports.terminal import print_table

FORMAT_VERSION = 1
CASES_SHOWN = 5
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
        return f"{self.verdict.name}: {label} against {comparison.against}. {why}."

    @cached_property
    def changed_metrics(self) -> list[str]:
        baselines = [comparison.baseline for comparison in self.comparisons if comparison.baseline]
        return baselines[0].changed_metrics(self.scores, self.row) if baselines else []

    @property
    def notes(self) -> list[str]:
        found = [setup.basis(self.scores, self.row), f"Prices: {setup.prices_label(self.scores)}."]
        if changed := self.changed_metrics:
            found.append(
                f"Not held to the baseline, which has an earlier version of each: {', '.join(changed)}. "
                "To gate on them again, run the same command with update_baseline=true."
            )
        return found

    @cached_property
    def worst_cases(self) -> list[Json]:
        """Against whichever reference decided."""
        worst: list[Json] = []
        for result in RunFolder(self.folder).results():
            if any(self._losing(result)):  # masking a long conversation takes a while
                worst += self._losing(shareable(result, self.scores.manifest.include_text))
            worst.sort(key=lambda case: (not case["fault"], -sum(abs(now - old) for old, now in case["lost"].values())))
            del worst[CASES_SHOWN:]
        return worst

    def _losing(self, result: Result) -> Iterator[Json]:
        label, baseline = self.scores.cells[self.row].label, self._deciding[0].baseline
        questions = {probe.id: probe.question for probe in result.stretch.probes}
        full = {case.probe: case.scores for case in result.cases if case.cell == "full"}
        for case in result.cases:
            if case.cell == label:
                before = baseline.of_probe(_name_of(case)) if baseline else full[case.probe]
                yield from self._if_it_loses(case, before, questions[case.probe])

    def _if_it_loses(self, case: Case, before: dict[str, float], question: str | None) -> Iterator[Json]:
        left_out = self.changed_metrics if self._deciding[0].baseline else []
        worse = [metric for metric in losses(case.scores, before, self.scores.about) if metric not in left_out]
        if not worse and not case.fault:
            return
        found = {"case": _name_of(case), "fault": case.fault, "lost": {m: (before[m], case.scores[m]) for m in worse}}
        if self.scores.manifest.include_text:
            found |= {"question": question, "answer": case.answer}
        yield found

    def publish(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in (("gate.json", self._json()), ("gate.xml", self._junit()), ("gate.md", self._markdown())):
            with writing(out / name):
                (out / name).write_text(text + "\n", "utf-8", errors="replace")
        for comparison in self.comparisons:
            print(f"\n{comparison.title}:")
            print_table(HEADER, comparison.rows)
        if self.worst_cases:
            print("\n  ".join(["\nWorst cases:", *map(_describe, self.worst_cases)]))
        print("\n".join(["", *self.notes, f"gate.json, gate.xml and gate.md are in {out}", self.sentence]))

    def _json(self) -> str:
        record = {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict.name,
            "metric": self._deciding[1].metric,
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
            lines += ["", "### Worst cases", "", *(f"- {_code(_describe(case))}" for case in self.worst_cases)]
        return "\n".join(lines)


def _name_of(case: Case) -> str:
    return f"{case.conversation}/{case.probe}"


def _describe(case: Json) -> str:
    lost = ", ".join(f"{metric} {old:.2f} → {now:.2f}" for metric, (old, now) in case["lost"].items())
    quoted = [f'{field}: "{case[field][:120]}"' for field in ("question", "answer") if case.get(field)]
    return _one_line("; ".join(filter(None, [case["case"], case["fault"], lost, *quoted])))


def _one_line(text: str) -> str:
    """Control characters would steer a terminal, and XML cannot hold them."""
    return "".join(character if character.isprintable() else " " for character in text)


def _code(text: str) -> str:
    """A code span is the one place where Markdown makes no link, mention or tag of a user's text."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {_one_line(text)} {fence}"
