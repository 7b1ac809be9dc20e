"""An OpenAI-compatible server on loopback whose replies follow from the request by rule. It is no model."""

import ast
import json
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from golden_datasets.drafting import QUESTIONS
from prunebench.history.text import sentences, terms

Json = dict[str, Any]
Response = tuple[int, Json]
DECLINE = "I don't know."


def completion(content: str | None, finish_reason: str = "stop", **message: Any) -> Response:
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110, "prompt_tokens_details": None}
    return 200, {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [choice],
        "usage": usage,
    }


def failure(status: int, message: str = "scripted failure") -> Response:
    return status, {"error": {"message": message}}


def schema_of(request: Json) -> str | None:
    name = request.get("response_format", {}).get("json_schema", {}).get("name")
    return str(name) if name else None


def usual_reply(request: Json) -> Response:
    if "input" in request:
        vectors = [
            [1.0 + sum(zlib.crc32(t.encode()) % 32 == n for t in terms(text)) ** 2 for n in range(32)]
            for text in request["input"]
        ]
        return 200, {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}
    *earlier, prompt = (str(message.get("content") or "") for message in request["messages"])
    if schema := schema_of(request):
        return completion(json.dumps(_judgement(schema, prompt)))
    asked = set(terms(prompt))
    closest = max(earlier, key=lambda text: len(asked & set(terms(text))), default=None)
    return completion(f"{closest[:200]} That is all there is on it." if closest else DECLINE)


def unique_reply(request: Json) -> Response | None:
    """A script under which no two answers are alike, so that none shares its judgement with another."""
    if "input" in request or schema_of(request):
        return None
    usual = usual_reply(request)[1]["choices"][0]["message"]["content"]
    return completion(f"{usual} This is reply {zlib.crc32(json.dumps(request).encode())}.")


def data_in(request: Json) -> list[Json]:
    """Each prompt that prunebench writes itself has its data in paragraphs of their own."""
    return _data_in(request["messages"][-1]["content"])


def _data_in(prompt: str) -> list[Json]:
    return [json.loads(paragraph) for paragraph in prompt.split("\n\n") if paragraph.startswith("{")]


def _judgement(schema: str, prompt: str) -> Json:
    def after(heading: str) -> str:
        return prompt.rpartition(heading)[2].strip().removesuffix("JSON:").removesuffix("Output:").strip()

    def holds(text: str) -> bool:
        return zlib.crc32(text.encode()) % 3 > 0

    match schema:
        case "Truths":
            return {"truths": sentences(after("\nText:\n"))[:5]}
        case "Claims":
            return {"claims": sentences(after("\nAI Output:\n"))}
        case "Statements":
            return {"statements": sentences(after("\nText:\n"))}
        case "Verdicts":
            listed = ast.literal_eval(
                after("\nClaims:\n" if "\nRetrieval Contexts:\n" in prompt else "\nStatements:\n")
            )
            return {"verdicts": [{"verdict": "yes" if holds(text) else "no", "reason": "by rule"} for text in listed]}
        case "StatementGeneratorOutput":
            return {"statements": sentences(json.loads(after("\ninput: "))["answer"])}
        case "NLIStatementOutput":
            listed = json.loads(after("\ninput: "))["statements"]
            return {
                "statements": [{"statement": text, "reason": "by rule", "verdict": int(holds(text))} for text in listed]
            }
        case "AnswerRelevanceOutput":
            return {
                "question": f"Who said {json.loads(after(chr(10) + 'input: '))['response'][:60]}?",
                "noncommittal": 0,
            }
    return _our_own(schema, prompt)


def _our_own(schema: str, prompt: str) -> Json:
    data = _data_in(prompt)
    if schema == "Drafts":
        drafts = [_draft(int(number), line) for number, line in data[0].items()]
        return {"questions": drafts[:: max(1, len(drafts) // QUESTIONS)][:QUESTIONS]}
    if schema == "Checks":
        return {"checks": [{"number": int(number), "reason": "by rule", "drop": False} for number in data[1]]}
    if schema == "Forgetting":
        return {"reason": "by rule", "forgets": False, "quote": ""}
    if data[0]["answer"] == DECLINE:
        return {"reason": "by rule", "grade": "declines"}
    is_right = any(reference in data[0]["answer"] for reference in data[0]["references"])
    return {"reason": "by rule", "grade": "right" if is_right else "wrong"}


def _draft(number: int, line: str) -> Json:
    """It asks for a message's last word."""
    *start, last = line.partition(": ")[2].split() or ["nothing"]
    question = f"{number}. {' '.join(start)} what?"
    return {"question": question, "answer": last, "kind": "user_said", "evidence": [[number]]}


class ScriptedServer(ThreadingHTTPServer):
    """`script` may return a response of its own for a request, or None for the usual one."""

    request_queue_size = 128

    def __init__(self, latency: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.latency = f"http://127.0.0.1:{self.server_port}/v1", latency
        self.script: Callable[[Json], Response | None] = lambda request: None
        self.requests: list[Json] = []
        self.keys: set[str] = set()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        time.sleep(self.server.latency)
        self._send(*(self.server.script(request) or usual_reply(request)))

    def do_GET(self) -> None:
        self._send(200, {"data": []})

    def _send(self, status: int, body: Json) -> None:
        with suppress(OSError):  # the client timed out, or was killed
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments: Any) -> None:
        pass
