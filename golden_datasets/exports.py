"""A set as the types of `datasets`, DeepEval and Ragas. Each probe gives one row."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.source import Source
from prunebench.errors import require
from prunebench.scoring.judges.libraries import import_library


def _rows(data: str, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for conversation in Source.of({"data": data, **options}, "data").conversations():
        lines = [message.line for message in conversation.history.messages]
        for probe in conversation.probes:
            yield {
                "conversation": conversation.id,
                "probe": probe.id,
                "kind": probe.kind,
                "question": probe.question or conversation.history.at(probe.position).query,
                "reference": probe.references[0] if probe.references else None,
                "answerable": probe.answerable,
                "history": lines[: probe.position],
                "evidence": [lines[index] for index in probe.evidence],
            }


def to_dataset(data: str = "default", **options: Any) -> Any:
    """Return a `datasets.Dataset` with a row for each probe.

    Args:
        data: A bundled set's name, a file or a folder.
        **options: Those of `Source`, such as `limit` and `questions`.

    Example:
        rows = to_dataset("demo", limit=3)
    """
    return require("datasets", "bench").Dataset.from_list(list(_rows(data, options)))


def to_deepeval(data: str = "default", **options: Any) -> list[Any]:
    """Return a DeepEval `LLMTestCase` for each probe, with no `actual_output` yet.

    Args:
        data: A bundled set's name, a file or a folder.
        **options: Those of `Source`, such as `limit` and `questions`.

    Example:
        test_cases = to_deepeval("demo", limit=3)
    """
    case = import_library("deepeval.test_case").LLMTestCase
    return [
        case(
            name=f"{row['conversation']}/{row['probe']}",
            input=row["question"],
            expected_output=row["reference"],
            context=row["evidence"],
            retrieval_context=row["history"],
            tags=[row["kind"]],
        )
        for row in _rows(data, options)
    ]


def to_ragas(data: str = "default", **options: Any) -> Any:
    """Return a Ragas `EvaluationDataset` with a sample for each probe, with no `response` yet.

    Args:
        data: A bundled set's name, a file or a folder.
        **options: Those of `Source`, such as `limit` and `questions`.

    Example:
        samples = to_ragas("demo", limit=3)
    """
    schema = import_library("ragas.dataset_schema")
    samples = [
        schema.SingleTurnSample(
            user_input=row["question"],
            reference=row["reference"],
            reference_contexts=row["evidence"],
            retrieved_contexts=row["history"],
        )
        for row in _rows(data, options)
    ]
    return schema.EvaluationDataset(samples=samples)
