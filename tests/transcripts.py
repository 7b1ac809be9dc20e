"""Small transcripts in the shapes that the agents write."""

from datetime import UTC, datetime, timedelta


def at(seconds, day=1):
    return (datetime(2026, 9, day, 9, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()


def held_cache(step, start=30_000):
    """The prompt grows by 1,000 tokens a request."""
    read = start + 1000 * (step - 1) if step else 0
    written = 1000 if step else start
    return {
        "input_tokens": 0,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": 100,
    }


def claude_session(
    id="s", steps=6, day=1, gap=20, files=1000, failing=0, usage=held_cache, model=lambda step: "claude-sonnet-4-5"
):
    """One request, and then a file read at each step."""
    events = []

    def add(role, content, seconds, **more):
        parent = events[-1]["uuid"] if events else None
        event = {"type": role, "uuid": f"u{len(events)}", "parentUuid": parent, "sessionId": id}
        events.append(event | {"timestamp": at(seconds, day), "message": {"role": role, "content": content, **more}})

    add("user", f"Count the stock of {id}.", 0)
    for step in range(steps):
        arguments = {"file_path": f"shelf{step % files}.txt"}
        call = {"type": "tool_use", "id": f"t{step}", "name": "Read", "input": arguments}
        add("assistant", [call], gap * step + 5, id=f"msg_{id}_{step}", model=model(step), usage=usage(step))
        text = "\n".join(f"shelf {step} row {row} holds spare parts" for row in range(100))
        result = {"type": "tool_result", "tool_use_id": f"t{step}", "content": text, "is_error": step < failing}
        add("user", [result], gap * (step + 1))
    return events


def codex_event(kind, **payload):
    return {"timestamp": at(0), "type": kind, "payload": payload}


def codex_turn(number):
    usage = {"input_tokens": 5000 + 100 * number, "output_tokens": 9}
    return [
        codex_event("turn_context", model="gpt-5.4"),
        codex_event("response_item", type="message", role="user", content=f"question {number}"),
        codex_event("response_item", type="message", role="assistant", content=f"answer {number}"),
        codex_event("event_msg", type="token_count", info={"last_token_usage": usage}),
    ]


def pi_message(id, parent, role, text):
    message = {"role": role, "content": [{"type": "text", "text": text}], "usage": {"input": 50, "output": 5}}
    return {"type": "message", "id": id, "parentId": parent, "timestamp": at(0), "message": message}
