"""A gate's verdict as Markdown for a pull request, and as JUnit XML for a CI server."""

import re
from xml.etree import ElementTree

from prunebench.deciding.rule import Finding, Verdict
from reports import wording
from reports.summary import Summary, Table


def markdown(summary: Summary, cases: list[str]) -> str:
    lines = [f"## prunebench gate: {summary.verdict}. {summary.heading}", "", _text(summary.sentence), ""]
    lines += [
        *_table(summary.table),
        "",
        summary.table.caption,
        "",
        f"**How sure this is.** {_text(' '.join(summary.sure))}",
    ]
    lines += ["", f"**Next step.** {_text(summary.next_step)} {_code(summary.code) if summary.code else ''}"]
    lines += ["", *(f"- {_code(warning)}" for warning in summary.warnings)]
    for title, items in [("The cases that lose most", cases), *summary.listings]:
        if items:
            lines += ["", f"**{_text(title)}**", "", *(f"- {_code(item)}" for item in items)]
    for title, table in summary.details:
        lines += ["", f"**{title}**", "", *_table(table)]
    return "\n".join(lines)


def _table(table: Table) -> list[str]:
    header = ["", *table.segments.values(), *(" ".join(column).strip() for column in table.columns)]
    rows = [header, ["---"] * len(header)]
    for row in table.rows:
        shares = [*map(row.share, table.segments)]
        name = f"{_text(row.title)} {_code(row.detail) if row.detail else ''}"
        rows.append([name, *shares, *map(_text, row.figures)])
    return ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]


def _text(text: str) -> str:
    """Plain words stand as they are. Anything that could be markup, a link or a mention goes in a code span."""
    is_plain = not re.search(r"[<>\[\]`*@#~\\!&]|://|www\.|\b_|_\b", text) and text.isprintable()
    return text if is_plain else _code(text)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {wording.one_line(text)} {fence}"


def junit(suites: dict[str, list[Finding]], cases: list[str], notes: list[str]) -> str:
    """INCONCLUSIVE is an error and not a skip, since a CI server shows a skip as green."""
    root = ElementTree.Element("testsuites")
    for title, findings in suites.items():
        name, verdicts = wording.one_line(title), [finding.verdict for finding in findings]
        counts = {"failures": verdicts.count(Verdict.FAIL), "errors": verdicts.count(Verdict.INCONCLUSIVE)}
        attributes = {key: str(value) for key, value in {"tests": len(verdicts), **counts, "name": name}.items()}
        suite = ElementTree.SubElement(root, "testsuite", attributes)
        for finding in findings:
            test = ElementTree.SubElement(suite, "testcase", classname=name, name=finding.metric)
            if finding.verdict is not Verdict.PASS:
                message = f"{finding.verdict.name}: {finding.reason}; drift {wording.drift(finding.drift)}"
                tag = "failure" if finding.verdict is Verdict.FAIL else "error"
                ElementTree.SubElement(test, tag, message=wording.one_line(message)).text = "\n".join(cases)
        ElementTree.SubElement(suite, "system-out").text = "\n".join(map(wording.one_line, notes))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode")
