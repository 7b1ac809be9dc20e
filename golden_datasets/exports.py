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
    return require("datasets", "bench").Dataset.from_list(list(_rows(data, options)))


def to_deepeval(data: str = "default", **options: Any) -> list[Any]:
    """`LLMTestCase`s that wait for their `actual_output`."""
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
    """An `EvaluationDataset` whose samples wait for their `response`."""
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
