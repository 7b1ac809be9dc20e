"""Which results an agent is still using, learnt step by step from its own run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from prunebench.history import tools
from prunebench.history.messages import Message
from strategies.parts.masking import ToolNames, is_among
from strategies.working_set import task
from strategies.working_set.results import Result

SMALLEST_RESULT = 120  # tokens; a note would not be much shorter
LONGEST_GAP = 100  # steps
GAPS_KEPT, GAPS_TO_TRUST = 12, 4
LEAST_FOR_A_FILE = 2  # steps
ONCE_EDITED = 0.25  # of the wait for a file. Its first edit can come long after the read, and the others follow closely


@dataclass(frozen=True)
class Patience:
    """For how many steps a result stays, once nothing touches it."""

    steps: float
    steps_for_a_file: float  # whose lines an edit may quote, until the run has shown its own habit
    gaps: float  # and from then on, this many times the longest that the agent has waited to edit a file


@dataclass(frozen=True)
class Use:
    """After some steps of a run. It is never changed, so that an earlier request can be served again."""

    step: int = 0
    results: tuple[Result, ...] = ()  # those that are large enough to clear
    pinned: frozenset[Result] = frozenset()  # they cannot be fetched again
    repeated: frozenset[Result] = frozenset()  # a later result says the same
    touched_at: dict[str, int] = field(default_factory=dict)  # by a file's name
    edited: frozenset[str] = frozenset()  # files' names
    gaps: tuple[int, ...] = ()  # for the latest edits, the steps since the file was last touched
    tickets: frozenset[str] = frozenset()  # see `task.tickets_in`

    def after(self, messages: Sequence[Message], results: Iterable[Result], keep_tools: ToolNames) -> "Use":
        """With one more step."""
        named = [task.tickets_in(message.own_words) for message in messages if message.role == "user"]
        use = replace(self, step=self.step + 1, tickets=self.tickets.union(*named))
        for result in results:
            use = use._touching(result)._with_result(result, keep_tools)
        return use

    def idle(self, among: Iterable[Result], patience: Patience) -> list[Result]:
        usual = patience.steps_for_a_file if len(self.gaps) < GAPS_TO_TRUST else LEAST_FOR_A_FILE
        for_a_file = max(usual, patience.gaps * max(self.gaps, default=0))
        return [result for result in among if self._is_idle(result, patience.steps, for_a_file)]

    def _is_idle(self, result: Result, steps: float, steps_for_a_file: float) -> bool:
        if result.step == self.step or result in self.pinned:
            return False
        if result in self.repeated:
            return True
        if not result.files or tools.edits(result.call):
            return self.step - result.step > steps
        if not result.files.isdisjoint(self.edited):
            steps_for_a_file = max(LEAST_FOR_A_FILE, ONCE_EDITED * steps_for_a_file)
        return self.step - max(self.touched_at[file] for file in result.files) > steps_for_a_file

    def _touching(self, result: Result) -> "Use":
        if not result.files:
            return self
        edited = result.files & self.touched_at.keys() if tools.edits(result.call) else ()
        gaps = (*self.gaps, *(min(self.step - self.touched_at[file], LONGEST_GAP) for file in sorted(edited)))
        touched_at = self.touched_at | dict.fromkeys(result.files, self.step)
        return replace(self, touched_at=touched_at, edited=self.edited.union(edited), gaps=gaps[-GAPS_KEPT:])

    def _with_result(self, result: Result, keep_tools: ToolNames) -> "Use":
        if result.points_back:
            meant = [earlier for earlier in self.results if result.is_about_the_same(earlier)][-1:]
            return replace(self, pinned=self.pinned.union(meant), repeated=self.repeated.difference(meant))
        if result.tokens < SMALLEST_RESULT:
            return self
        repeated = {earlier for earlier in self.results if result.repeats(earlier)}
        pinned = self.pinned - repeated
        if pinned != self.pinned or self._cannot_be_fetched(result, keep_tools):
            pinned |= {result}
        return replace(self, results=(*self.results, result), pinned=pinned, repeated=self.repeated | repeated)

    def _cannot_be_fetched(self, result: Result, keep_tools: ToolNames) -> bool:
        call, loads_a_tool = result.call, '"tool_reference"' in result.text
        if loads_a_tool or is_among(call.name, keep_tools) or tools.answers_once(call):
            return True
        return task.fetches_the_task(call, self.tickets)
