"""Logs with a record a call. Each file has `matches(record)` and `calls(record)`, and the stitcher joins them."""

from prunebench.imports import modules_in

CALL_LOGS = modules_in(__name__)
