"""What a user must know of how a run's answers are made and judged."""

from golden_datasets.survey import Survey
from prunebench.phrases import counted
from runners.engine.options import RunOptions

NO_QUESTIONS = (
    "Faithfulness, relevancy and correctness are left out: the data has no questions to guide the local reader. "
    "Add them with questions=FILE, or let your own model answer with answerer=endpoint (answerer=actions for an agent)."
)
READER_NEEDS = (
    "It needs an English chat, and a question whose evidence is marked or whose reference stands in a message."
)
SMALL_JUDGE = (
    "Small local models judge these answers, and they read only English. "
    "To have the endpoint judge them, add judge=deepeval or judge=ragas."
)


def notes(options: RunOptions, survey: Survey) -> list[str]:
    found = []
    if survey.unmarked:
        unmarked = counted(survey.unmarked, "question")
        found.append(f"Found the evidence in the history for {survey.evidence_found} of {unmarked} with no marks.")
    if options.answerer["name"] == "local":
        found += _of_the_reader(survey)
    elif options.answerer["name"] in ("endpoint", "custom") and options.judge["name"] == "local":
        found.append(SMALL_JUDGE)
    return found


def _of_the_reader(survey: Survey) -> list[str]:
    if not survey.questions:
        return [NO_QUESTIONS]
    if unread := survey.questions - survey.readable:
        return [
            f"The answer scores are left out for {unread} of {counted(survey.questions, 'question')}, which the local "
            f"reader cannot take. {READER_NEEDS} answerer=endpoint answers them all."
        ]
    return []
