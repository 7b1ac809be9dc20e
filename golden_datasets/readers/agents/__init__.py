"""Agents' transcripts as they lie on disk. Each file has `matches(event)` and `read(records, name, seen)`.

`seen` maps the ids of the replies that earlier files held to their conversations.
"""

from golden_datasets.readers.agents import atif, claude_code, codex, openhands, pi, swe_agent

AGENTS = {
    "claude_code": claude_code,
    "codex": codex,
    "openhands": openhands,
    "pi": pi,
    "swe_agent": swe_agent,
    "atif": atif,
}
