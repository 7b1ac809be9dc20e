"""What a user must know of how a run's answers are made and judged."""

from golden_datasets.survey import Survey
from prunebench.phrases import counted
from runners.engine.options import RunOptions

NO_QUESTIONS = (
    "Faithfulness, relevancy and correctness are left out, because the data has no questions. "
    "Add them with questions=FILE, or let your model write them with answerer=endpoint questions=draft."
)
NO_JUDGE = (
    "No model judges the answers, so they get only contains_answer, and evidence recall gates. "
    "For faithfulness, relevancy and correctness, add judge=deepeval or judge=ragas."
)


def notes(options: RunOptions, survey: Survey) -> list[str]:
    answerer = options.answerer["name"]
    if answerer in ("endpoint", "custom") and not options.judging:
        return [NO_JUDGE]
    if answerer == "local" and not survey.questions:
        return [NO_QUESTIONS]
    if answerer == "local" and (unread := survey.questions - survey.english_questions):
        questions = counted(survey.questions, "question")
        return [f"The local reader reads only English, so {unread} of {questions} rest on evidence recall alone."]
    return []
