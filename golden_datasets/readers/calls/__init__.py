"""Logs with a record a call. Each file has `matches(record)` and `calls(record)`, and the stitcher joins them."""

from golden_datasets.readers.calls import gateway, langfuse, spans

CALL_LOGS = {"gateway": gateway, "spans": spans, "langfuse": langfuse}
