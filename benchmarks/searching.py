"""A whole search with no answers, against the least work that its data asks for."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import prunebench
from benchmarks import generated
from benchmarks.measuring import quietly, seconds
from golden_datasets import Source
from golden_datasets.source import Survey
from prunebench.history.tokens import Tokenizer
from prunebench.models.cache import MemoryCache
from prunebench.models.embedder import LocalEmbedder


def _texts(data: str | Path) -> list[str]:
    return [message.content for stretch in Source(data=data).read(Survey()) for message in stretch.history.messages]


def _search(data: str | Path, folder: str) -> float:
    taken = seconds(
        partial(quietly, prunebench.sweep, data=data, answerer="none", cache=f"{folder}/cache", out=f"{folder}/run")
    )
    print(f"  {prunebench.load_run(f'{folder}/run').recommendation}")
    return taken


def agents(agent_runs: str | None) -> None:
    if not agent_runs:
        print("  skipped; give --agent-runs FOLDER")
        return
    texts, tokenizer = _texts(agent_runs), Tokenizer()
    least = seconds(lambda: [tokenizer.count(text) for text in texts])
    with TemporaryDirectory() as folder:
        taken = _search(agent_runs, folder)
    print(f"  {taken:.0f} s, {taken / least:.1f} times tokenising the logs")


def chats(count: int = 20) -> None:
    """The embedder is timed on a twentieth of the messages."""
    with TemporaryDirectory() as folder:
        data = generated.write(
            Path(folder, "chats.jsonl"), [line for n in range(count) for line in generated.long_chat(n)]
        )
        texts = _texts(data)
        least = count * seconds(partial(LocalEmbedder(MemoryCache()).windows, texts[::count]))
        taken = _search(data, folder)
    print(f"  {taken:.0f} s, {taken / least:.2f} times embedding the chats once")
