import json

import pytest

from benchmarks.scripted_server import completion
from golden_datasets import Source, load
from prunebench.scoring.judges import Answered, Exam
from prunebench.scoring.judges.deepeval_judge import DeepEvalJudge
from strategies import Endpoint
from tests.helpers import (
    assistant,
    user,
)

pytestmark = pytest.mark.usefixtures("command")


def test_the_datas_hash_covers_images_and_thinking():
    def hashed(url, thought):
        image = user([{"type": "image_url", "image_url": {"url": url}}])
        return Source(data=[[image, assistant("A cat.", reasoning_content=thought)]]).survey().hash

    assert len({hashed("a", "x"), hashed("b", "x"), hashed("a", "y")}) == 3


def endpoint(server, **settings):
    return Endpoint(base_url=server.url, **{"model": "scripted", **settings})


def test_the_outside_sets_as_published(server):
    item = {"question_id": "q", "question_type": "temporal-reasoning", "question": "How long?", "answer": "18 days"}
    sessions = {
        "haystack_dates": ["2023/05/21 (Sun) 02:21", "2023/05/20 (Sat) 10:00"],
        "haystack_sessions": [[user("Later")], [user("Earlier")]],
    }
    (found,) = load([item | sessions])
    assert [message.text for message in found.history.messages] == ["Earlier", "Later"]
    server.script = lambda request: completion(
        json.dumps({"reason": "", "grade": "right" if "off by one" in str(request) else "wrong"})
    )
    answered = Answered(Exam("How long?", [], ("18 days",), found.probes[0].kind), "19 days")
    assert DeepEvalJudge(endpoint(server)).grades([answered])[0].outcome == "right"
    talk = {"speaker_a": "Ann", "session_1": [{"speaker": "Ann", "dia_id": "D1:1", "text": "Hi"}]}
    questions = [{"question": "Would she?", "answer": "Likely no; she dislikes it", "category": n} for n in (3, 4)]
    assert [probe.references for probe in load([{"conversation": talk, "qa": questions}])[0].probes] == [
        ("Likely no",),
        ("Likely no; she dislikes it",),
    ]
