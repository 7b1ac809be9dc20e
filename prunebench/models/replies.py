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
    if choice.finish_reason == "error":
        raise BadReply(f"the {role}'s provider failed in the middle of its reply")
    if message.refusal or choice.finish_reason == "content_filter":
        raise BadReply(f"the {role} refused to reply")
    content = _content(message)
    text = "\n".join([without_thinking(content), *_calls(message)]).strip()
    if not text:
        raise BadReply(f"the {role}'s reply was empty")
    thought_first = without_thinking(content) != content.strip()
    first = {} if thought_first else _alternatives_to_the_first_token(choice)
    return {"text": text, "first": first, "model": getattr(response, "model", None)}


def _content(message: Any) -> str:
    if isinstance(message.content, list):
        return "".join(part.get("text", "") for part in message.content if part.get("type") == "text")
    return message.content or ""


def _calls(message: Any) -> list[str]:
    functions = [call.function for call in message.tool_calls or [] if call.type == "function"]
    return [f"{function.name}({function.arguments})" for function in functions]


def _alternatives_to_the_first_token(choice: Any) -> dict[str, float]:
    if not choice.logprobs or not choice.logprobs.content:
        return {}
    return {top.token: top.logprob for top in choice.logprobs.content[0].top_logprobs}


def calls_in(text: str) -> list[tuple[str, Any]]:
    """Each tool call that `read_response` wrote into a reply's text, with its arguments."""
    found = []
    for start in _CALL_STARTS.finditer(text):
        try:
            found.append((start[1], json.JSONDecoder().raw_decode(text[start.end() :].lstrip())[0]))
        except (ValueError, RecursionError):
            found.append((start[1], {}))
    return found
