"""Claude's and OpenAI's APIs on loopback. They refuse what the real ones would, and bill with a cache.

The reply is a tool call by rule, for a number of steps, and then "Done.". It is no model. Their rules are written
from the providers' docs and use none of the product's code, so that the two can disagree.
"""

import hashlib
import json
import threading
import uuid
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby

LOOK_BACK = 20


class Refused(Exception):
    pass


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def as_read(block):
    """What the model reads of a block, however a client spells it."""
    if block.get("type") == "tool_result":
        return [block["tool_use_id"], [part.get("text") for part in blocks_of(block)]]
    return {key: value for key, value in block.items() if value is not None and key not in ("caller", "cache_control")}


def signature(messages):
    return digest([as_read(block) for message in messages for block in blocks_of(message)])


def count_markers(node):
    if isinstance(node, dict):
        return bool(node.get("cache_control")) + count_markers(list(node.values()))
    return sum(map(count_markers, node)) if isinstance(node, list) else 0


def check_claudes_turns(messages):
    """Messages of one role in a row are one turn. Its results come first, and answer just the calls before it."""
    waiting = []
    for _, same_role in groupby(messages, key=lambda message: message["role"]):
        blocks = [block for message in same_role for block in blocks_of(message)]
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            raise Refused("text content blocks must be non-empty")
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if sorted(results) != sorted(waiting) or any(
            block["type"] != "tool_result" for block in blocks[: len(results)]
        ):
            raise Refused("each tool_use must have its tool_result at the start of the next message")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
    if waiting or not messages:
        raise Refused("the request ends with a call, or has no message")


def check_openais_items(items):
    kinds = [item.get("type") for item in items]
    called, answered = (
        [i["call_id"] for i in items if i.get("type") == kind] for kind in ("function_call", "function_call_output")
    )
    if sorted(called) != sorted(answered):
        raise Refused("a function call and its output must both be there")
    for kind, following in zip(kinds, [*items[1:], {}], strict=True):
        if kind == "reasoning" and following.get("type") != "function_call" and following.get("role") != "assistant":
            raise Refused("a reasoning item was provided without its required following item")


class Provider(ThreadingHTTPServer):
    def __init__(self, call=lambda step: ("read", {"path": f"src/f{step}.py"}), steps=30, thought=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.call, self.steps, self.thought = call, steps, thought
        self.requests, self.refusals, self.usages = [], [], []
        self._cached = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def messages(self, body):
        self._check(body)
        ids = [block["id"] for m in body["messages"] for block in blocks_of(m) if block["type"] == "tool_use"]
        step = int(ids[-1].split("_")[1]) + 1 if ids else 0
        content = []
        if self.thought is not None:
            content.append({"type": "thinking", "thinking": self.thought, "signature": signature(body["messages"])})
        calls = step < self.steps and body.get("tools")
        if calls:
            name, arguments = self.call(step)
            content.append(
                {"type": "tool_use", "id": f"toolu_{step}_{uuid.uuid4().hex}", "name": name, "input": arguments}
            )
        else:
            content.append({"type": "text", "text": "Done."})
        return {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": self._claudes_usage(body),
        }

    def _check(self, body):
        check_claudes_turns(body["messages"])
        if (markers := count_markers(body)) > 4:
            raise Refused(f"{markers} cache markers")
        for at, message in enumerate(body["messages"]):
            for block in blocks_of(message):
                if block["type"] == "thinking" and block["signature"] != signature(body["messages"][:at]):
                    raise Refused("a thinking block follows another history than its own")
                if block["type"] == "tool_result" and count_markers(block.get("content")):
                    raise Refused("a cache marker inside a tool result")

    def _claudes_usage(self, body):
        system = blocks_of({"content": body.get("system") or []})
        blocks = [*body.get("tools", []), *system, *(b for message in body["messages"] for b in blocks_of(message))]
        prefixes = self._prefixes([as_read(block) for block in blocks])
        marks = [at for at, block in enumerate(blocks) if block.get("cache_control")]
        if body.get("cache_control"):
            marks.append(len(blocks) - 1)
        near = [prefixes[at] for mark in marks for at in range(max(0, mark - LOOK_BACK), mark + 1)]
        read = max((tokens for key, tokens in near if key in self._cached), default=0)
        marked = prefixes[marks[-1]][1] if marks else 0
        self._cached.update(prefixes[mark][0] for mark in marks)
        self.usages.append(Counter(plain=prefixes[-1][1] - marked, read=read, written=marked - read, output=50))
        return {
            "input_tokens": prefixes[-1][1] - marked,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": marked - read,
            "output_tokens": 50,
        }

    def _prefixes(self, parts):
        """After each part, a key and the tokens so far."""
        key, tokens, found = "", 0, []
        for part in parts:
            key, tokens = digest([key, part]), tokens + len(json.dumps(part)) // 4
            found.append((key, tokens))
        return found

    def responses(self, body):
        items = body["input"]
        check_openais_items(items)
        calls = [at for at, item in enumerate(items) if item.get("type") == "function_call"]
        if any(items[at - 1].get("type") != "reasoning" for at in calls):
            raise Refused("a call lacks its reasoning item")
        step, id = int(items[calls[-1]]["call_id"].split("_")[1]) + 1 if calls else 0, uuid.uuid4().hex
        name, arguments = self.call(step)
        call = {"type": "function_call", "id": f"fc_{id}", "call_id": f"call_{step}_{id}", "name": name}
        text = [{"type": "output_text", "text": "Done.", "annotations": []}]
        done = {"type": "message", "id": f"msg_{id}", "role": "assistant", "status": "completed", "content": text}
        prefixes = self._prefixes([body.get("instructions"), *items])
        tokens, read = prefixes[-1][1], max((size for key, size in prefixes if key in self._cached), default=0)
        self._cached.update(key for key, _ in prefixes)
        self.usages.append(Counter(plain=tokens - read, read=read, output=50))
        return {
            **{
                "id": f"resp_{id}",
                "object": "response",
                "created_at": 1,
                "status": "completed",
                "model": body["model"],
            },
            **{"parallel_tool_calls": True, "tool_choice": "auto", "tools": []},
            "output": [
                {"type": "reasoning", "id": f"rs_{id}", "summary": [], "encrypted_content": "opaque"},
                call | {"arguments": json.dumps(arguments)} if step < self.steps else done,
            ],
            "usage": {
                **{"input_tokens": tokens, "output_tokens": 50, "total_tokens": tokens + 50},
                "input_tokens_details": {"cached_tokens": read},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }


def claudes_events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        elif block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{field}_delta", field: block[field]} for field in empty]
        else:
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}


def openais_events(response):
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        for stage in ("added", "done"):
            yield {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self.send(200, json.dumps({"input_tokens": len(json.dumps(body)) // 4}))
        is_claude = "/messages" in self.path
        try:
            reply = self.server.messages(body) if is_claude else self.server.responses(body)
        except Refused as why:
            self.server.refusals.append(str(why))
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": str(why)}}
            return self.send(400, json.dumps(error))
        self.server.requests.append(body)
        if not body.get("stream"):
            return self.send(200, json.dumps(reply))
        events = claudes_events(reply) if is_claude else openais_events(reply)
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return self.send(200, stream, "text/event-stream")

    def send(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
