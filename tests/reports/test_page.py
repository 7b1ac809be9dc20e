"""The report in a real browser."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

import prunebench
from tests.helpers import CHAT, agent_run, assistant, exchanges, golden_set, small_talk, user, write_lines
from tests.lockers import lockers, window

HOSTILE = '</script><img onerror="alert(1)" src=x> {{ 7*7 }} $x^$ `@all` =1+1 \x07'
JARGON = re.compile(r"\b(probes?|cells?|cases?|drift|evidence|control|held to)\b", re.I)
PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Any console error, dialog or request for anything but the page fails the test."""
    page, troubles = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))
    page.on("request", lambda r: r.url.startswith("data:") or r.is_navigation_request() or troubles.append(r.url))

    def open_report(folder, address=""):
        page.goto(Path(folder, "report.html").resolve().as_uri() + address)
        page.wait_for_selector(f'body[data-shown="{address}"]')
        return page

    yield open_report
    page.close()
    assert not troubles


def shown(page):
    return page.locator("section:visible")


def test_three_clicks_lead_to_a_false_answer_and_its_lost_message(sweep, visit):
    said = [user("My locker is number 412."), assistant("Noted."), user("My dog is called Otis."), assistant("Nice.")]
    said += [*small_talk(2), user("My old locker is number 977."), assistant("Noted.")]
    probes = [
        {"question": "What is my dog called?", "reference": "Otis", "evidence": [2]},
        {"question": "What number is my locker?", "reference": "412", "evidence": [0]},
    ]
    run = sweep(
        data=golden_set("set.jsonl", [(said, probes)]), strategy=window(2), answerer="local", objective="tokens"
    )
    page = visit(run)
    page.get_by_role("link", name="See the 2 questions where it does worse, with 1 false answer").click()
    first, second = page.locator(".card").nth(0), page.locator(".card").nth(1)
    expect(first.locator(".badge")).to_have_text(["false", "right"])
    expect(first).to_contain_text(re.compile(r"Expected: 412.*977.*412.*older than the last 2 turns", re.S))
    expect(second.locator(".badge")).to_have_text(["no answer", "right"])
    first.get_by_role("link", name="Open the chat there").click()
    for _ in range(2):
        expect(page.locator("#there")).to_contain_text(re.compile(r"dropped.*My locker is number 412", re.S))
        page.reload()


def test_a_gates_page_is_about_the_change(gate, visit):
    job = {**lockers(6, before=40), "baseline": "baseline.json", "prices": "no_cache"}
    gate(**job, strategy=window(10), update_baseline=True)
    gate(**job, strategy=window(8), out="run")
    record = json.loads(Path("run/gate.json").read_text())
    with_full, with_baseline = ({each["metric"]: each for each in both["metrics"]} for both in record["comparisons"])
    assert with_full["cost"]["drift"] < 2 * with_baseline["cost"]["drift"] < 0
    prunebench.report("run", out="again")
    for folder in ("run", "again"):
        page = visit(folder)
        expect(page.locator("h1:visible")).to_have_text("FAIL This change loses what it needs.")
        expect(page.locator(".lede")).to_have_text(
            "Of 24 questions, 18 had all their facts at the baseline, and 6 now. The turns went from 10 to 8."
        )
        expect(page.locator("#sure")).to_contain_text(f"The bill changes by {with_baseline['cost']['drift']:+.0%}.")
        recall = with_baseline["evidence_recall"]
        expect(page.locator(".bar .right")).to_have_text([f"{recall['reference']:.0%}", f"{recall['mean']:.0%}"])
        before, now = (float(text.strip("$")) for text in page.locator("td[data-title^=Cost]").all_inner_texts())
        assert now / before - 1 == pytest.approx(with_baseline["cost"]["drift"], abs=0.005)
        page.get_by_role("link", name="What changed").click()
        expect(page.locator(".card")).to_have_count(record["cases_worse"])
        names = [text.partition(". ")[0] for text in page.locator(".card h3 + small").all_inner_texts()]
        assert sorted(names) == sorted(record["worse"])
        assert len(names) == 12


@pytest.mark.plots
def test_every_screen_works_by_keyboard_and_on_a_phone(sweep, visit):
    run = sweep(**lockers(40, before=8), strategies=[window([3, 10, 11])], current=window(3), objective="tokens")
    page = visit(run)
    for part in ("h1:visible", ".cards", "#sure", "#next-step"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert not JARGON.search(shown(page).inner_text())
    page.set_viewport_size(PHONE)
    for name, heading in (("Tuning", "sliding_window: use turns=11"), ("Settings", "Settings"), ("Summary", "Switch")):
        page.get_by_role("link", name=name, exact=True).press("Enter")
        expect(page.locator("h1:focus")).to_contain_text(heading)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for address, text in (("", "160 are worse"), ("/kinds", "in the middle"), ("/turns", "prompts of up to")):
        expect(shown(visit(run, f"#setting/1/0{address}"))).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_terminal_and_the_screens_say_the_same(sweep, visit, capsys):
    run = sweep(**lockers(40, before=8), strategies=[window([3, 10, 11])], current=window(3), objective="tokens")
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 25
    assert max(map(len, lines)) <= 100
    page, printed = visit(run), " ".join(" ".join(lines).split())
    for part in ("h1:visible", ".lede", "#sure", "#next-step p >> nth=0", "#next-step code"):
        assert page.locator(part).inner_text() in printed
    figures = page.locator(".cards tr.chosen td[data-title]").all_inner_texts()
    assert " ".join(figures) in printed
    page = visit(run, "#settings")
    assert set(figures) <= set(page.locator(".sortable tr.chosen td").all_inner_texts())
    in_the_csv = run.summary.drop_duplicates(["strategy", "params"]).standing
    assert sorted(page.locator(".sortable .badge").all_inner_texts()) == sorted(in_the_csv)
    page.get_by_role("button", name="Tokens").click()
    expect(page.locator(".sortable tbody th").first).to_have_text("no pruning")


def test_a_dropped_message_has_its_true_reason(sweep, visit):
    run = sweep(**lockers(1), strategy={"name": "rir", "threshold": 0.95})
    expect(visit(run, "#setting/1/0").locator(".why").first).to_contain_text(
        re.compile(r"its similarity of 0\.\d\d is under the threshold of 0\.95")
    )
    expect(visit(run, "#setting/1/0").locator(".card").first).to_contain_text("No model was asked to answer this.")


def test_a_step_shows_the_value_and_the_users_words_that_it_lost(sweep, visit):
    def cuts(messages):
        task = messages[1] | {"content": messages[1]["content"].partition(" Never")[0]}
        return [messages[0], task, *(m | {"content": "[cleared]"} if m["role"] == "tool" else m for m in messages[2:])]

    log = agent_run(8)
    log[1] = user("Fix the ticket. Never touch the billing code.")
    marks = visit(sweep(data=[log], strategy=cuts), "#setting/1/0").locator("mark").all_inner_texts()
    assert "Never touch the billing code." in marks
    assert any(mark.startswith("src/part_") for mark in marks)


def test_users_text_stays_text(gate, visit):
    lines = [{"id": n, "message": message} for n, message in enumerate(exchanges([(HOSTILE, "Noted."), *CHAT]))]
    probe = {"probe": HOSTILE, "kind": HOSTILE, "question": HOSTILE, "evidence": [0]}
    data = write_lines("<b>$x^$.jsonl", [{"prunebench_golden": 1, "conversation": HOSTILE}, *lines, probe])
    assert gate(data=data, strategy=window(2), rule="point", out="run").exit_code == 3
    page = visit("run", "#setting/1/0")
    assert page.locator(".card h3").text_content() == HOSTILE == page.locator("blockquote").text_content()
    assert "<b>$x^$.jsonl" in page.locator("#what-ran").text_content()
    assert visit("run", "#chat/1/0/0/0").locator("img[onerror]").count() == 0
    assert HOSTILE[:-1] in ElementTree.parse("run/gate.xml").find(".//failure").text


@pytest.mark.plots
def test_a_parameter_stays_text_in_a_plot(sweep, visit):
    def keeps(messages, mark=""):
        return messages[:1] + messages[-3:]

    page = visit(sweep(**lockers(2), strategies=[{"name": keeps, "mark": ["<i>x", "$x^$"]}]), "#tuning")
    assert {'"<i>x"', '"$x^$"'} <= set(page.locator("svg text").all_text_contents())


def test_a_copy_keeps_its_text_out_and_holds_no_path(sweep, visit, tmp_path):
    job = {name: tmp_path / file for name, file in lockers(2).items()}
    run = sweep(**job, strategy=window(3), out=tmp_path / "run")
    prunebench.report(run.path, against=run.path, include_text=False, out="copy")
    text = Path("copy/report.html").read_text("utf-8")
    assert "locker" not in text
    assert str(tmp_path) not in text
    expect(visit("copy", "#setting/1/0").locator(".card").first).to_contain_text("This report holds no text.")
    for address in ("#setting/7", "#setting/1/x", "#chat/1/0/99/0"):
        expect(shown(visit("copy", address))).to_contain_text("This report has no such")


def test_two_runs_are_compared_case_by_case(sweep, visit, capsys):
    def newest(messages):
        return messages[:1] + messages[1:][-int(Path("count").read_text()) :]

    runs = []
    for count in (21, 17):
        Path("count").write_text(str(count))
        runs.append(sweep(**lockers(2), strategy=newest, out=f"run-{count}", objective="tokens"))
    prunebench.report(runs[1].path, against=runs[0].path, out="both")
    assert "Against newest, in run-21: of 8 questions and steps in both, 4 are worse" in capsys.readouterr().out
    page = visit("both", "#setting/1/0")
    page.get_by_label("Set it against").select_option(label="newest, in run-21")
    expect(page.locator("#changed")).to_have_text("4 are worse and 0 are better.")
