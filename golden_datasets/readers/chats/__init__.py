"""Chat apps' exports and evaluation sets. Each file has `matches(record)` and `read(record, id)`."""

from prunebench.imports import modules_in

CHATS = modules_in(__name__)
