"""Logs with a record for each call. Each file has `matches(record)` and `calls(record)`, and one stitcher joins them."""

from golden_datasets.readers.calls import gateway, langfuse, spans

CALL_LOGS = {"gateway": gateway, "spans": spans, "langfuse": langfuse}
