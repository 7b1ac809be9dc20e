"""Every command and Python example in the docs runs, page by page, on small data and the scripted server."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from golden_datasets import load
from tests.helpers import ROOT, small_set

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]

VERDICTS = {0: "PASS", 3: "FAIL", 4: "INCONCLUSIVE"}
ADVICE = "Use |Switch to |Keep what|Do not prune|Do not change|Run this again|Try other"
SUMMARY = r"(?s:.*)\nNext step: (?s:.*)\nReport: \S+html"
PRINTS = {
    "sweep": rf"(?m)^({ADVICE}).*\n{SUMMARY}|needs about \d",
    "report": rf"(?m)^({ADVICE}).*\n{SUMMARY}",
    "gate": rf"(?m)^{{verdict}}: .*\n{SUMMARY}|Wrote the baseline",
    "compare": rf"(?m)^{{verdict}}: .*\n{SUMMARY}",
    "check": r"{verdict}(: .* on all| on \d+ of) \d+",
    "describe": r"\d+ requests|\"modelled_cost\": \d",
    "prune": r'"role": "user"',
    "golden": r"Drafted \d+ probes|is valid: \d+",
    "calibrate": r"\d+ answers scored",
}


def assert_printed(lines, printed):
    """In a line of the docs, … stands for anything."""
    for line in filter(str.strip, lines):
        assert re.search(".*".join(re.escape(part.strip()) for part in line.split("…")), printed), (line, printed)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def calls_no_endpoint(arguments):
    return "dry_run=true" in arguments or not any(argument.endswith("=endpoint") for argument in arguments)


def on_small_data(name, arguments, url):
    """Bundled and public sets give way to a stand-in, and endpoints to the scripted server."""
    settings = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    if name in ("report", "describe", "compare") or "run" in settings:
        return arguments
    if settings.get("data", "").startswith("docs/examples/agent"):
        return [*arguments, f"endpoint.base_url={url}"]
    if name != "check" and not Path(settings.get("data", "none")).is_file():
        arguments = [a for a in arguments if not a.startswith("data=")]
        arguments.append("data=docs/examples/labels.csv" if name == "calibrate" else "data=small.jsonl")
    quick = {"sweep": ["limit=1", "probes=1", "replay_requests=2"], "check": ["histories=30"]}.get(name, [])
    return [*arguments, *quick, f"endpoint.base_url={url}"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, command, server, cache, monkeypatch, tmp_path, capsys):
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    small_set("small.jsonl", 2)
    monkeypatch.syspath_prepend(tmp_path)
    text, printed = page.read_text("utf-8"), ""
    shutil.copytree("docs/examples/agent", "logs")
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked), (target, anchor)
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        if file := re.match(r"# (\S+\.py)\n", block):
            Path(file[1]).parent.mkdir(exist_ok=True)
            Path(file[1]).write_text(block)
        elif language == "python":
            capsys.readouterr()
            exec(block, {"__name__": "example"})
            assert_printed(re.findall(r"# prints: (.*)", block), capsys.readouterr().out)
            assert block.count("print(") == block.count("# prints: ")
        elif language == "text":  # what the command before it prints
            assert_printed(block.splitlines(), printed)
        elif language == "yaml":
            assert yaml.safe_load(block)
        elif language == "jsonl":
            Path("example.jsonl").write_text(block)
            assert load("example.jsonl")[0].probes
        for words in (shlex.split(line, comments=True) for line in block.splitlines() if language == "sh"):
            if words[0] == "prunebench":
                is_the_tutorial = page.name == "getting-started.md"  # which must print what it says, as typed
                arguments = words[2:] if is_the_tutorial else on_small_data(words[1], words[2:], server.url)
                assert f"endpoint.base_url={server.url}" in arguments or calls_no_endpoint(arguments), words
                ran = command(words[1], *arguments)
                assert ran.code in ((0, 3, 4) if words[1] in ("gate", "check", "compare") else (0,)), (words, ran.err)
                printed = ran.out
                assert re.search(PRINTS[words[1]].format(verdict=VERDICTS[ran.code]), printed), (
                    words,
                    ran.out,
                )
            elif words[0] == "python" and words[1] == "-m":
                own = (
                    [*on_small_data("sweep", words[3:], server.url), f"cache={cache}"]
                    if words[2] == "runners.sweep"
                    else words[3:]
                )
                subprocess.run(
                    [sys.executable, "-m", words[2], *own], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
                )
