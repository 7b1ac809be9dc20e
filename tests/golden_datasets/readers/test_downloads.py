import gzip
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import zstandard

from golden_datasets import Source, load
from prunebench.errors import InputError
from tests.helpers import assistant, user

pytestmark = pytest.mark.usefixtures("command")


def chat(id):
    said = [{"sender": "human", "text": f"I am {id}."}, {"sender": "assistant", "text": "Hello."}]
    return {"uuid": id, "chat_messages": said}


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return path


def ids(data, **options):
    return [conversation.id for conversation in load(data, **options)]


@pytest.mark.parametrize("top", ["", "My export/"])
def test_a_download_gives_its_chats_zipped_or_unpacked(top):
    members = {
        "conversations-001.json": [chat("b")],
        "conversations-000.json": [chat("a")],
        "users.json": [{"uuid": "me"}],
        "file-1-prices.csv": "item,price\ntea,3\n",
        "file-2-draft.json": "{broken",
        "file-3-code.zip": "no zip",
        "design_chats/d.json": {"messages": [user("Draw it."), assistant("Done.")]},
    }
    zipped("export.zip", {top + name: content for name, content in members.items()} | {"__MACOSX/._a.json": b"\xff"})
    with zipfile.ZipFile("export.zip") as archive:
        archive.extractall("export")
    assert ids("export.zip") == ids("export") == ["a", "b"]
    packed, unpacked = Source(data="export.zip").survey(), Source(data="export").survey()
    assert packed.hash == unpacked.hash
    (note,) = packed.notes
    assert note.endswith(f"were not read, the first at export.zip/{top}design_chats/d.json (5)")


def test_a_zip_of_logs_is_read_as_their_folder_is():
    Path("logs").mkdir()
    table = pd.DataFrame([{"conversation_id": "c", **message} for message in (user("Hi"), assistant("Hello"))])
    zipped(
        "logs/1.zip", {"conversations.json": [chat("a")], "b.jsonl.gz": gzip.compress(json.dumps(chat("b")).encode())}
    )
    zipped("logs/2.zip", {"c.parquet": table.to_parquet(), "d.csv": "chat,role,text\nd,user,Bye\n", "notes.md": "."})
    assert ids("logs") == ["b", "a", "c", "d"]


def test_a_bad_record_in_a_zip_is_named_with_its_place():
    zipped("export.zip", {"a.json": '[\n{"uuid": }]', "b.json": [chat("b")]})
    with pytest.raises(InputError, match=r"export\.zip/a\.json, line 2: broken JSON"):
        load("export.zip")
    assert ids("export.zip", on_error="skip") == ["b"]


def with_a_password(data):
    flags = data.rindex(b"PK\x01\x02") + 8
    return data[:flags] + b"\x01" + data[flags + 1 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-30], "is not a whole zip"),
        (lambda data: data[:60] + b"\0" * 8 + data[68:], "cannot be unpacked"),
        (with_a_password, "has a password"),
    ],
)
def test_a_zip_that_cannot_be_read_is_named(damage, message):
    path = Path(zipped("export.zip", {"conversations.json": [chat("a")]}))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load(path)


def test_a_zip_in_a_zip_and_a_workbook_are_not_called_badly_encoded():
    zipped("outer.zip", {"inner.zip": Path(zipped("chats.xlsx", {"a.json": [chat("a")]})).read_bytes()})
    with pytest.raises(InputError, match=r"outer\.zip/inner\.zip is an archive.*unpack it"):
        load("outer.zip")
    with pytest.raises(InputError, match="is a workbook; save it as CSV"):
        load("chats.xlsx")


def test_the_limit_counts_all_that_is_read_from_a_zip(monkeypatch):
    monkeypatch.setattr("golden_datasets.readers.files.MAX_FILE_BYTES", 3000)
    padded = json.dumps([chat("a")]) + " " * 2000
    assert ids(zipped("one.zip", {"a.json": padded, "film.mp4": " " * 5000})) == ["a"]
    with pytest.raises(InputError, match=r"two\.zip unpacks to over the limit"):
        load(zipped("two.zip", {"a.json": padded, "b.json": padded}))


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small file stands for one that is over the limit of a record."""
    monkeypatch.setattr("golden_datasets.readers.json_text.BLOCK_CHARACTERS", 7)
    monkeypatch.setattr("golden_datasets.readers.records.MAX_RECORD_CHARACTERS", 400)


@pytest.mark.parametrize("name", ["a.json", "a.json.gz", "a.json.zst", "a.zip"])
def test_a_large_file_gives_what_a_small_one_does(name, small_blocks):
    logs = [{"id": 10**30 + n, "score": float("nan"), "messages": [user(f'"{n}" \ude00 😀')]} for n in range(50)]
    data = f"\ufeff {json.dumps(logs[:40], indent=1)}\n{json.dumps(logs[40:])}".encode()
    packed = {"a.json": data, "a.json.gz": gzip.compress(data), "a.json.zst": zstandard.compress(data)}
    if name in packed:
        Path(name).write_bytes(packed[name])
    else:
        zipped(name, {"a.json": data})
    read = [(each.id, each.history.messages[0].text) for each in load(name)]
    assert read == [(str(10**30 + n), f'"{n}" ? 😀') for n in range(50)]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ('{"a": tru}', "line 31: broken JSON"),
        (json.dumps(chat("a")) * 2, "line 31: broken JSON"),
        (json.dumps("x" * 500), "line 31: .*limit"),
    ],
    ids=["word", "comma", "size"],
)
def test_a_fault_in_a_large_file_is_named_with_its_line(fault, message, small_blocks):
    good = [json.dumps(chat(str(n))) for n in range(30)]
    Path("a.json").write_text("[" + ",\n".join([*good, fault, *good]) + "]")
    with pytest.raises(InputError, match=message):
        load("a.json")
