"""Reading a chat completion."""

import json
import re
from typing import Any

from prunebench.errors import Unscored

Reply = dict[str, Any]  # text, the first token's alternatives, the tokens billed, and the model that answered
_THINKING_ENDS = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.I)
_THINKING_STARTS = re.compile(r"<(?:think|thinking|thought|reasoning)>|\[THINK\]|<\|channel\|>analysis", re.I)
_CALL_STARTS = re.compile(r"^([\w.:-]+)\((?=\s*[{)])", re.M)


class BadReply(Unscored):
    """The server answered, but not with what was asked. Asking again may help."""


class CutOff(Unscored):
    """Asking again would only be cut off again."""


def without_thinking(text: str) -> str:
    """Some templates open the thinking in the prompt, so only its end shows."""
    return _THINKING_STARTS.split(_THINKING_ENDS.split(text)[-1])[0].strip()


def read_response(response: Any, role: str) -> Reply:
    choices = getattr(response, "choices", None)
    if not choices or not getattr(choices[0], "message", None):
        raise BadReply("the server's reply holds no message")
    choice, message = choices[0], choices[0].message
    if choice.finish_reason == "length":
        raise CutOff(f"the {role}'s reply was cut off; raise endpoint.max_tokens, or lower endpoint.reasoning_effort")
    if message.refusal or choice.finish_reason == "content_filter":
        raise BadReply(f"the {role} refused to reply")
    content = message.content or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    calls = [f"{c.function.name}({c.function.arguments})" for c in message.tool_calls or [] if c.type == "function"]
    if not (text := "\n".join([without_thinking(content), *calls]).strip()):
        raise BadReply(f"the {role}'s reply was empty")
    thought_first = without_thinking(content) != content.strip()
    first = (
        choice.logprobs.content[0].top_logprobs
        if choice.logprobs and choice.logprobs.content and not thought_first
        else []
    )
    return {"text": text, "first": {top.token: top.logprob for top in first}, "model": getattr(response, "model", None)}


def calls_in(text: str) -> list[tuple[str, Any]]:
    """Each tool call that `read_response` wrote into a reply's text, with its arguments."""
    found = []
    for start in _CALL_STARTS.finditer(text):
        try:
            found.append((start[1], json.JSONDecoder().raw_decode(text[start.end() :].lstrip())[0]))
        except (ValueError, RecursionError):
            found.append((start[1], {}))
    return found
