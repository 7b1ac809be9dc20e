import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from prunebench.deciding.tally import read_scores
from reports.breakdowns import breakdowns
from tests.helpers import CHAT, agent_run, assistant, exchanges, small_set, summary, tool_round, user, write_lines

HOSTILE = '</script><img onerror="alert(1)" src=x> {{ 7*7 }} $x^$ `@all` =1+1 \x07'
GRID = [
    "answerer=none",
    "strategies=[sliding_window,top_k]",
    "grid.sliding_window.turns=[2,6]",
    "grid.top_k.top_k=[0,2]",
    "grid.top_k.threshold=[0.1,0.9]",
]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Any console error, dialog or request for anything but the page fails the test."""
    page, troubles = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))
    page.on("request", lambda r: r.url.startswith("data:") or r.is_navigation_request() or troubles.append(r.url))

    def open_report(folder, view=""):
        page.goto(Path(folder, "report.html").resolve().as_uri() + view)
        return page

    yield open_report
    page.close()
    assert not troubles


def test_three_clicks_lead_to_the_dropped_evidence(command, small, visit):
    command(
        "sweep",
        f"data={small}",
        "answerer=custom",
        "answerer.function=tests.own_functions.first_words",
        "strategy=sliding_window",
        "strategy.turns=2",
        "out=run",
    )
    page = visit("run")
    expect(page.locator("h1:visible")).to_contain_text("Do not prune")
    expect(page.locator("#what-ran")).to_contain_text("0 of 24 cases")
    for target in ("#worst", "a.card", "a.jump.dropped"):
        page.locator(target).first.click()
    evidence = page.locator(".message.evidence.dropped")
    expect(evidence).to_be_focused()
    expect(evidence).to_be_in_viewport()
    expect(evidence).to_contain_text("My dog is called")
    expect(page.locator(".answer").last).to_have_text("Should I water the cactus?")
    page.reload()
    expect(evidence).to_be_focused()


@pytest.mark.plots
def test_every_view_works_by_keyboard_on_a_narrow_screen_and_in_print(command, small, visit):
    command("sweep", f"data={small}", *GRID, "out=run")
    page = visit("run")
    page.set_viewport_size({"width": 375, "height": 700})
    for view in ("Tuning", "Where it breaks", "Cases", "Overview", "All settings"):
        page.get_by_role("link", name=view, exact=True).press("Enter")
        expect(page.locator("nav [aria-current]")).to_have_text(view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    expect(page.locator("#view-cells thead").get_by_text("Verdict")).to_be_in_viewport()
    for first in ("full", "sliding_window turns=2"):
        page.get_by_role("button", name="Evidence recall").press("Enter")
        expect(page.locator("#view-cells tbody th a").first).to_have_text(first)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.emulate_media(media="print")
    expect(page.get_by_alt_text("top_k: threshold × top_k")).to_be_visible()


def test_the_viewer_shows_each_messages_score(command, small, visit, models):
    command(
        "sweep",
        f"data={small}",
        "answerer=none",
        "limit=1",
        "strategy=top_k",
        "strategy.top_k=0",
        "strategy.granularity=message",
        "out=run",
    )
    cosine = models.embedder.vector("My dog is called Biscuit.") @ models.embedder.vector("What is my dog called?")
    expect(visit("run", "#cases/1/0").locator(".message.evidence")).to_contain_text(
        f"dropped: not chosen · score {cosine:.2f}"
    )


@pytest.mark.plots
def test_users_text_stays_text(command, visit):
    messages = exchanges([(HOSTILE, "Noted."), *CHAT])
    probe = {"probe": HOSTILE, "kind": HOSTILE, "question": HOSTILE, "evidence": [0]}
    write_lines(
        "<b>$x^$.jsonl",
        [
            {"prunebench_golden": 1, "conversation": HOSTILE},
            *({"id": n, "message": m} for n, m in enumerate(messages)),
            probe,
        ],
    )
    assert (
        command(
            "gate",
            "data=<b>$x^$.jsonl",
            "answerer=none",
            "strategy=sliding_window",
            "strategy.turns=2",
            "rule=point",
            "out=run",
        ).code
        == 3
    )
    page = visit("run", "#cases/1/0")
    assert (
        page.locator(".message.evidence .text").text_content()
        == HOSTILE
        == page.locator("#view-cases h1").text_content()
    )
    assert "<b>$x^$.jsonl" in page.locator("#what-ran").text_content()
    assert page.locator("img[onerror]").count() == 0
    assert "{{ 7*7 }} $x^$" in "".join(ElementTree.parse("run/plots/turn-by-turn.svg").getroot().itertext())
    assert HOSTILE[:-1] in ElementTree.parse("run/gate.xml").find(".//failure").text
    assert all(
        line.startswith("- `` ") for line in Path("run/gate.md").read_text("utf-8").splitlines() if "<img" in line
    )
    assert "=1+1" not in Path("run/summary.csv").read_text("utf-8")


def test_text_is_stored_once_or_left_out(command, small, visit):
    command(
        "sweep",
        f"data={small}",
        "limit=1",
        "answerer=custom",
        "answerer.function=tests.own_functions.first_words",
        *GRID[1:],
        "out=run",
    )
    assert Path("run/report.html").read_text("utf-8").count("Until eight on Thursdays") == 1
    command("report", "run=run", "against=run", "out=shared", "include_text=false")
    assert not [
        word
        for word in ("Biscuit", "Thursdays", "my dog", "cactus")
        if word in Path("shared/report.html").read_text("utf-8")
    ]
    assert summary("shared").equals(summary("run"))
    expect(visit("shared", "#cases/1/0").locator(".message.evidence")).to_contain_text("dropped")


def test_two_runs_are_compared_case_by_case(command, small, visit):
    for out, turns in (("before", 9), ("now", 6)):
        command(
            "sweep",
            f"data={small}",
            "answerer=none",
            "strategy=sliding_window",
            f"strategy.turns={turns}",
            f"out={out}",
        )
    assert "6 of 24 cases changed, and 6 got worse" in command("report", "run=now", "against=before").out
    first = visit("now", "#changes").locator("article").first
    expect(first).to_contain_text("What is my dog called?")
    expect(first).to_contain_text("Evidence recall 1.00 → 0.00")


def test_thin_runs_give_true_reports(command, small, visit):
    command("sweep", f"data={small}", "answerer=none", "strategy=full", "out=one")
    expect(visit("one").locator("h1:visible")).to_contain_text("only controls")
    command(
        "sweep",
        f"data={small}",
        "answerer=none",
        "strategy=custom",
        "strategy.function=tests.own_functions.raises",
        "out=none",
    )
    expect(visit("none").locator("#what-ran")).to_contain_text("12 of 24 cases")
    expect(visit("none", "#cases/1/0").locator(".note:visible")).to_contain_text("raised KeyError")
    manifest = json.loads(Path("one/manifest.json").read_text())
    Path("cut").mkdir()
    Path("cut/manifest.json").write_text(json.dumps({**manifest, "status": "unfinished"}))
    assert command("report", "run=cut").code == 0
    expect(visit("cut").locator("#what-ran")).to_contain_text("0 of 6 conversations")


def window(command, small, out, *turns, more=()):
    grid = ["strategies=[sliding_window]", f"grid.sliding_window.turns={list(turns)}".replace(" ", "")]
    return command("sweep", f"data={small}", "answerer=none", *grid, *more, f"out={out}")


def own(function):
    return ["answerer=none", "strategy=custom", f"strategy.function=tests.own_functions.{function}"]


def test_changes_pairs_different_cells_or_says_that_it_cannot(command, small, visit):
    window(command, small, "before", 8, 9)
    window(command, small, "now", 5, 6)
    command("report", "run=now", "against=before")
    page = visit("now", "#changes")
    expect(page.locator("#view-changes table").first).to_contain_text("sliding_window turns=8 → sliding_window turns=5")
    expect(page.locator("#view-changes table").first).to_contain_text("Cost")
    page.locator("article a").first.click()
    expect(page.locator(".message.evidence.dropped")).to_be_visible()
    command("sweep", f"data={small}", "answerer=none", "strategy=fifo", "out=other")
    assert "could be paired" in command("report", "run=other", "against=now").out
    page = visit("other", "#changes/3/1")
    expect(page.locator("#before")).to_contain_text("sliding_window turns=5, in now")
    expect(page.locator("[data-drawn] a.card:visible").first).to_contain_text("Evidence recall 0.00 → 1.00")


def test_a_pruner_that_now_raises_comes_first(command, small, visit):
    for out, function in (("before", "unchanged"), ("now", "raises")):
        command("sweep", f"data={small}", *own(function), f"out={out}")
    command("report", "run=now", "against=before")
    page = visit("now", "#changes")
    expect(page.locator("h1:visible")).to_contain_text("now fails on 12 cases")
    expect(page.locator("article").first).to_contain_text("raised KeyError")


def test_cells_are_filtered_sorted_and_ruled_out_with_a_reason(command, small, visit):
    lines = [[user("word " * size), assistant("Yes."), user("More."), assistant("Yes.")] for size in (1, 1, 300)]
    write_lines("logs.jsonl", lines)
    command(
        "sweep",
        "data=logs.jsonl",
        "answerer=none",
        "strategies=[fifo]",
        "grid.fifo.max_tokens=[50,4000]",
        "context_limit=310",
        "out=run",
    )
    page = visit("run", "#cells")
    rows = page.locator("#view-cells tbody tr:visible")
    expect(rows.last).to_contain_text("Ruled out: its largest prompt has")
    expect(page.locator("#view-cells .PASS")).to_have_count(0)
    for _ in range(2):
        page.get_by_role("button", name="Cost ($ a conversation)").click()
        expect(rows.last).to_contain_text("max_tokens=50")
    expect(rows.last).to_contain_text("1 unscored")
    page.get_by_label("Name").fill("fifo")
    rows.last.get_by_role("link").click()
    expect(page.locator("#view-cases .note")).to_have_text("1 unscored: what must stay does not fit in max_tokens=50")
    expect(page.locator("#view-cases")).not_to_contain_text("score below")
    page.go_back()
    page.reload()
    expect(rows).to_have_count(2)
    expect(page.locator("#view-cells [aria-sort=ascending]")).to_contain_text("Cost")
    assert "1 of 18 cases" in page.locator("#what-ran").text_content()


def test_two_figures_for_tokens_have_two_names(command, visit):
    small_set("many.jsonl", 60)
    job = ["strategy=top_k", "strategy.top_k=2", "objective=tokens"]
    command("sweep", "data=many.jsonl", "answerer=none", *job, "out=run")
    page = visit("run")
    expect(page.locator("h1:visible")).to_contain_text("saves 43% of the tokens")
    assert "Tokens kept (mean share)" in page.locator("#view-cells thead").text_content()


def test_a_copy_keeps_its_text_out_and_holds_no_path(command, small, visit, tmp_path):
    window(command, small, tmp_path / "run", 2, more=["include_text=false"])
    command("report", f"run={tmp_path / 'run'}", f"against={tmp_path / 'run'}", "out=copy")
    page = Path("copy/report.html").read_text("utf-8")
    assert "Biscuit" not in page
    assert str(small.parent) not in page
    assert str(tmp_path) not in page
    assert small.name in page
    for view in ("#cases/7", "#turns/0/0/7", "#changes/0/7"):
        expect(visit("copy", view).locator("h1:visible").last).to_have_text("This report has no such setting")


def test_rir_shows_the_cosine_that_its_threshold_applied_to(command, small, visit, models):
    command(
        "sweep",
        f"data={small}",
        "answerer=none",
        "limit=1",
        "probes=1",
        "strategy=rir",
        "strategy.threshold=0.99",
        "out=run",
    )
    page = visit("run", "#cases/1/0")
    said, asked = (
        models.embedder.vector(page.locator(part).text_content()) for part in (".evidence .text", "#view-cases h1")
    )
    expect(page.locator(".message.evidence")).to_contain_text(f"score {said @ asked:.2f}")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_an_agents_step_leads_to_its_cause_on_a_phone(scheme, sweep, visit):
    log = agent_run(12)
    log[-1:] = [
        *tool_round("z", {"path": "src/part_0.py", "old": log[3]["content"][:85] + "\n"}, HOSTILE),
        assistant("Done."),
    ]
    log[3]["content"] = log[3]["content"].replace("row 2\n", f"row 2 {HOSTILE}\n")
    page = visit(sweep(data=[{"id": HOSTILE, "messages": log}], strategy="mask_tool_results"), "#cases/1/0")
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme=scheme)
    expect(page.locator(".cause").first).to_contain_text(
        "That message was cleared from the request after message 10 on"
    )
    expect(page.locator(".message.evidence.cleared")).to_contain_text(HOSTILE[:40])
    for view in ("Overview", "Changes", "Turn by turn"):
        page.locator("nav").get_by_role("link", name=view).click()
        expect(page.locator("nav [aria-current]")).to_have_text(view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    expect(page.locator("#view-turns .card").first).to_contain_text(", cache breaks: 0")
    expect(page.locator("#view-turns .card").last).to_contain_text(", cache breaks: 8")
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")
    assert page.locator("img[onerror]").count() == 0


def test_a_breakdown_holds_a_cell_against_full_on_its_own_probes(sweep, small):
    scores = read_scores(sweep(data=small, strategy="sliding_window").path)
    recall = scores.metrics["evidence_recall"].values
    recall[:, :2], recall[1, 2:] = 0.5, float("nan")  # a search ran the cell on two probes, which are hard for both
    (split,) = breakdowns(scores)["probe kind"]
    assert split.means.ravel().tolist() == [pytest.approx(11 / 12), 0.5]
    assert split.full_means[1] == [0.5]
