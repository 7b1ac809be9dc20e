import datetime as dt
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pytest

from golden_datasets import Source, load
from prunebench.errors import InputError
from tests.helpers import assistant, small_talk, user, write_lines

HEADER = ["Conversation ID", "Question", "Expected answer"]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture(autouse=True)
def chats(command):
    said = [user("My order is A-17, for $1,200, at 1:30."), assistant("Noted."), *small_talk(2)]
    write_lines("chats.jsonl", [{"id": id, "messages": said} for id in ("a", "b")])


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.append(HEADER)
    book.active.append(["a", "Which order?", "A-17"])
    return book


def probes(book=None):
    if book:
        book.save("q.xlsx")
    return [probe for chat in load("chats.jsonl", questions="q.xlsx") for probe in chat.probes]


def add_sheet(book, title, *rows):
    sheet = book.create_sheet(title)
    for row in rows:
        sheet.append(row)
    return sheet


def save_edited(book, member, old, new):
    """For what Excel writes and openpyxl does not."""
    book.save("whole.xlsx")
    with zipfile.ZipFile("whole.xlsx") as whole, zipfile.ZipFile("q.xlsx", "w") as edited:
        assert old in whole.read(member)
        for name in whole.namelist():
            edited.writestr(name, whole.read(name).replace(old, new) if name == member else whole.read(name))


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (1200, '"$"#,##0', "$1,200"),
        (1200.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$1,200.50"),
        (1200, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1,200.00"),
        (1200, openpyxl.styles.numbers.BUILTIN_FORMATS[44], "$1,200.00"),
        (19.9, "[$£-809]#,##0.00", "£19.90"),
        (0.125, "0.0%", "12.5%"),
        (123, "00000", "00123"),
        (123456789012, "General", "123456789012"),
        (0.1 + 0.2, "General", "0.3"),
        (0, "General", "0"),
        (True, "General", "TRUE"),
        (dt.time(1, 30), "h:mm", "1:30"),
        (dt.time(15, 30), "h:mm AM/PM", "3:30 PM"),
        (dt.timedelta(hours=30, minutes=5), "[h]:mm", "30:05"),
        (dt.datetime(2026, 3, 5), "yyyy\\-mm\\-dd", "2026-03-05"),
        (dt.datetime(2026, 7, 14), "d-mmm", "14-Jul"),
        (dt.datetime(2026, 3, 5), openpyxl.styles.numbers.FORMAT_DATE_XLSX14, "5 March 2026"),
        ("one_x000D_\ntwo", "General", "one\r\ntwo"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(book, value, pattern, shown):
    book.active["C2"] = value
    book.active["C2"].number_format = pattern
    assert probes(book)[0].references == (shown,)


def test_a_price_and_a_time_find_their_evidence(book):
    for value, pattern in ((1200, '"$"#,##0'), (dt.time(1, 30), "h:mm")):
        book.active.append(["a", "What did I say?", value])
        book.active.cell(book.active.max_row, 3).number_format = pattern
    assert [probe.evidence for probe in probes(book)] == [(0,)] * 3


def test_every_visible_sheet_of_questions_is_read_and_the_others_are_named(book):
    add_sheet(book, "More", ["Our questions"], HEADER[::-1], ["$1,200", "How much?", "b"])
    add_sheet(book, "Old", HEADER, ["b", "When?", "1:30"]).sheet_state = "hidden"
    add_sheet(book, "Misnamed", ["chat", "question", "Antwort"], ["b", "When?", "1:30"])
    add_sheet(book, "Empty")
    assert [probe.question for probe in probes(book)] == ["Which order?", "How much?"]
    hidden, misnamed, *_ = Source(data="chats.jsonl", questions="q.xlsx").survey().notes
    assert "hidden sheet was not read, the first at q.xlsx, sheet Old (1)" in hidden
    assert "sheet Misnamed (1)" in misnamed


def test_a_merged_cell_belongs_to_each_of_its_rows(book):
    book.active["D1"], book.active["D2"] = "kind", "early"
    book.active.append([None, "How much?", "$1,200"])
    book.active.append(["b", "When?", "1:30"])
    for cells in ("A2:A3", "D2:D3"):
        book.active.merge_cells(cells)
    assert [probe.kind for probe in probes(book)] == ["early", "early", "question"]


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("D1", "expected answer", "row 1: two columns are called expected_answer"),
        ("C2", "=B2", "sheet Sheet, cell C2: the formula has no stored value"),
        ("C2", "#REF!", "row 2: field 'expected_answer' is the error #REF!"),
        ("B1", "Frage", "no header in the first 30 rows of a visible sheet"),
    ],
)
def test_a_fault_is_named(book, cell, value, message):
    book.active[cell] = value
    with pytest.raises(InputError, match=message):
        probes(book)


def test_a_formulas_error_is_named_in_a_csv_file_too():
    Path("q.csv").write_text("id,question,answer\na,Which order?,#N/A\n")
    with pytest.raises(InputError, match="line 2: field 'answer' is the error #N/A"):
        load("chats.jsonl", questions="q.csv")


def test_a_column_that_is_not_read_may_be_broken(book):
    book.active["D1"], book.active["D2"], book.active["D3"] = "Checked", "#REF!", "=SUM(D2)"
    assert len(probes(book)) == 1


def test_a_formula_gives_its_stored_value_even_an_empty_one(book):
    book.active["D1"], book.active["D2"] = "kind", "=E2"
    for stored, kind in ((b"early", "early"), (b"", "question")):
        save_edited(book, SHEET, b'<c r="D2"><f>E2</f><v />', b'<c r="D2" t="str"><f>E2</f><v>%s</v>' % stored)
        assert probes()[0].kind == kind


def test_a_date_in_a_format_that_the_file_does_not_spell_out_is_not_read_as_a_number(book):
    book.active["C2"] = 46217
    book.active["C2"].number_format = "d-mmm"
    save_edited(book, "xl/styles.xml", b'numFmtId="16"', b'numFmtId="31"')
    with pytest.raises(InputError, match="cell C2: its number format cannot be read"):
        probes()


def test_a_damaged_workbook_is_named(book):
    save_edited(book, SHEET, b"</sheetData>", b"<")
    with pytest.raises(InputError, match=r"not a whole \.xlsx"):
        probes()


def test_a_far_formatted_cell_takes_no_memory(book):
    probes(book)
    book.active["Z50000"].number_format = "@"
    book.save("q.xlsx")
    tracemalloc.start()
    try:
        assert len(probes()) == 1
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
