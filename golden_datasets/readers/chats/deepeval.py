"""DeepEval's conversational goldens and test cases."""

from dataclasses import replace

from golden_datasets.readers.call import first_of
from golden_datasets.readers.test_cases import listed, with_its_question
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import Chat
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation


def matches(record: Entry) -> bool:
    return "turns" in record and not record.keys().isdisjoint(("scenario", "expected_outcome", "expectedOutcome"))


def read(record: Entry, id: str) -> Conversation:
    chat = Chat()
    for turn in listed(record["turns"], "turns"):
        if turn["role"] == "user":
            chat.say("user", as_text(turn["content"]))
        _add_what_was_looked_up(turn, chat)
        if turn["role"] != "user":
            chat.say(turn["role"], as_text(turn["content"]))
    conversation = chat.conversation(record.get("name") or id, "a DeepEval set")
    conversation = replace(conversation, is_named=bool(record.get("name")))
    return with_its_question(conversation, first_of(record, "expected_outcome", "expectedOutcome"))


def _add_what_was_looked_up(turn: Entry, chat: Chat) -> None:
    if context := first_of(turn, "retrieval_context", "retrievalContext"):
        chat.use_tool("retrieve", {}, "\n\n".join(map(as_text, context)))
    for used in first_of(turn, "tools_called", "toolsCalled") or []:
        chat.use_tool(used["name"], first_of(used, "inputParameters", "input_parameters"), used.get("output"))
    for field in ("mcp_tools_called", "mcp_resources_called", "mcp_prompts_called"):
        for used in turn.get(field) or []:
            chat.use_tool(used.get("name") or "read_resource", used.get("args") or used.get("uri"), used.get("result"))
