"""The gate's result: for the terminal, and as JSON, JUnit XML and Markdown."""

import json
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from prunebench.deciding.baseline import Baseline
from prunebench.deciding.rule import Finding, Outcome, Rule, Verdict
from prunebench.deciding.scores import FULL, Scores, losses
from prunebench.store import Json, RunFolder
from reports import wording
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


@dataclass
class GateReport:
    folder: Path
    scores: Scores
    row: int
    comparisons: list[Comparison]
    include_text: bool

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
    def worst_cases(self) -> list[Json]:
        """Against whichever reference decided."""
        label, full_label = self.scores.cells[self.row].label, self.scores.cells[FULL].label
        baseline, worst = self._deciding[0].baseline, list[Json]()
        for result in RunFolder(self.folder).results():
            questions = {probe["id"]: probe["question"] for probe in result.conversation["probes"]}
            full = {case.probe: case.scores for case in result.cases if case.cell == full_label}
            for case in (case for case in result.cases if case.cell == label):
                name = f"{case.conversation}/{case.probe}"
                before = baseline.of_probe(name) if baseline else full[case.probe]
                lost = {m: (before[m], case.scores[m]) for m in losses(case.scores, before, self.scores.about)}
                if lost or case.fault:
                    text = {"question": questions[case.probe], "answer": case.answer} if self.include_text else {}
                    worst.append({"case": name, "fault": case.fault, "lost": lost, **text})
            worst.sort(key=lambda case: (not case["fault"], -sum(abs(now - old) for old, now in case["lost"].values())))
            del worst[CASES_SHOWN:]
        return worst

    def publish(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in (("gate.json", self._json()), ("gate.xml", self._junit()), ("gate.md", self._markdown())):
            (out / name).write_text(text + "\n", "utf-8", errors="replace")
        for comparison in self.comparisons:
            print(f"\n{comparison.title}:")
            print_table(HEADER, comparison.rows)
        if self.worst_cases:
            print("\n  ".join(["\nWorst cases:", *map(_describe, self.worst_cases)]))
        print(f"\ngate.json, gate.xml and gate.md are in {out}\n{self.sentence}")

    def _json(self) -> str:
        def finding(f: Finding) -> Json:
            numbers = dict(
                zip(
                    ("mean", "reference", "drift", "drift_low", "drift_high"),
                    (f.mean, f.reference, f.drift.mean, *f.drift.interval),
                    strict=True,
                )
            )
            numbers_or_null = {name: None if math.isnan(value) else value for name, value in numbers.items()}
            return {
                "metric": f.metric,
                "verdict": f.verdict.name,
                "reason": f.reason,
                **numbers_or_null,
                "more_conversations": f.more_conversations,
            }

        comparisons = [
            {
                "against": "baseline" if c.baseline else "full",
                "rule": c.rule,
                "decides": c.decides,
                "verdict": c.outcome.verdict.name,
                "metrics": [*map(finding, c.outcome.findings)],
            }
            for c in self.comparisons
        ]
        result = {
            "verdict": self.verdict.name,
            "metric": self._deciding[1].metric,
            "cell": self.scores.cells[self.row].label,
        }
        return json.dumps(
            {"format_version": FORMAT_VERSION, **result, "comparisons": comparisons, "worst_cases": self.worst_cases},
            indent=1,
        )

    def _junit(self) -> str:
        """INCONCLUSIVE is an error and not a skip, since a CI server shows a skip as green."""
        root = ElementTree.Element("testsuites")
        for comparison in (comparison for comparison in self.comparisons if comparison.decides):
            verdicts = [finding.verdict for finding in comparison.outcome.findings]
            counts = {
                "tests": len(verdicts),
                "failures": verdicts.count(Verdict.FAIL),
                "errors": verdicts.count(Verdict.INCONCLUSIVE),
            }
            name = _one_line(f"{self.scores.cells[self.row].label} against {comparison.against}")
            suite = ElementTree.SubElement(
                root, "testsuite", {key: str(count) for key, count in counts.items()}, name=name
            )
            for finding in comparison.outcome.findings:
                test = ElementTree.SubElement(suite, "testcase", classname=name, name=finding.metric)
                if finding.verdict is not Verdict.PASS:
                    message = (
                        f"{finding.verdict.name}: {_one_line(finding.reason)}; drift {wording.drift(finding.drift)}"
                    )
                    tag = "failure" if finding.verdict is Verdict.FAIL else "error"
                    ElementTree.SubElement(test, tag, message=message).text = "\n".join(
                        map(_describe, self.worst_cases)
                    )
        ElementTree.indent(root)
        return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode")

    def _markdown(self) -> str:
        lines = [f"## prunebench gate: {self.verdict.name}", "", _code(self.sentence)]
        for comparison in self.comparisons:
            lines += ["", _code(comparison.title), ""]
            rows = [[*row[:-1], _code(row[-1]).replace("|", "\\|")] for row in comparison.rows]  # it may quote an error
            lines += [f"| {' | '.join(row)} |" for row in (HEADER, ["---"] * len(HEADER), *rows)]
        if self.worst_cases:
            lines += ["", "### Worst cases", "", *(f"- {_code(_describe(case))}" for case in self.worst_cases)]
        return "\n".join(lines)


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
