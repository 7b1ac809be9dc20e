"""Agents' transcripts as they lie on disk. Each file has `matches(event)` and `read(records, name, seen)`.

`seen` maps the ids of the replies and threads that earlier files held to their conversations.
"""

from prunebench.imports import modules_in

AGENTS = modules_in(__name__)
