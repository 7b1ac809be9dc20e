"""A sweep's advice in words, and as recommendation.json."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from prunebench.billing import money
from prunebench.billing.money import dollars
from prunebench.deciding import comparison
from prunebench.deciding.advice import Action, more_needed
from prunebench.deciding.baseline import Baseline
from prunebench.deciding.scores import FULL
from prunebench.deciding.standings import REWORDS, Record, Standing
from prunebench.deciding.statistics import Estimate
from prunebench.phrases import counted, listed
from prunebench.setting import Setting
from prunebench.store import Json
from reports import notes, wording
from reports.analysis import Analysis
from reports.shares import right_share
from reports.summary import Figures, Row, Summary, Table
from reports.viewer import Viewer

FORMAT_VERSION = 1
RUNNERS_UP = 4
CLOSED_AGENTS = ("Claude Code", "Codex")
OUTCOMES = {Action.USE: "recommend", Action.KEEP: "keep_current", Action.DO_NOT_PRUNE: "do_not_prune"}


@dataclass
class Recommendation:
    analysis: Analysis
    others: dict[str, Baseline] = field(default_factory=dict)  # the cells of another run, by their labels

    def __post_init__(self) -> None:
        self._scores, self._goal, self._advice = self.analysis.scores, self.analysis.goal, self.analysis.advice
        self._subject, self._today = self._advice.subject, self._advice.today
        self._reference = self._advice.reference.row

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer.of(self.analysis, [record.row for record, _ in self._shown], self._reference, self.others)

    @cached_property
    def summary(self) -> Summary:
        rows = [record.row for record, _ in self._shown]
        heading, sentence = self._heading_and_sentence()
        next_step, code = self._next_step()
        does = self._subject and self._scores.manifest.phrases.get(self._subject.cell.strategy)
        spoken_of = [record.row for record in (self._subject, self._today) if record]
        return Summary(
            data=notes.data_line(self._scores),
            heading=heading,
            sentence=sentence,
            table=self._table(),
            does=f"It {does}." if does and self._advice.chosen else "",
            sure=self._how_sure() + notes.sees_little(self._scores),
            links=self.viewer.links(self._advice),
            next_step=next_step,
            code=code,
            warnings=self._not_judged() + notes.warnings(self._scores, rows) + self.viewer.against_the_other_run(),
            listings=notes.not_scored(self.analysis, spoken_of),
            notes=notes.what_ran(self._scores),
        )

    @cached_property
    def _shown(self) -> list[tuple[Record, str]]:
        """At most four settings, each with its part in the advice."""
        advice, roles = self._advice, {}
        if self._today:
            roles[self._today.row] = "Today"
        if self._subject and self._subject.row != FULL:
            others = {Action.USE: "Recommended", Action.WAIT: "In the lead", Action.ASK_A_MODEL: "Not yet judged"}
            roles.setdefault(self._subject.row, others.get(advice.action, "The closest"))
        if advice.chosen and (cheaper := advice.alternative):
            is_lossier = cheaper.standing not in (Standing.SAFE, Standing.LOOKS_SAFE)
            roles.setdefault(cheaper.row, "Cheaper, but loses more" if is_lossier else "Cheaper, but less sure")
        roles.setdefault(FULL, "No pruning")
        return [(advice.records[row], role) for row, role in roles.items()]

    @cached_property
    def _figures(self) -> Figures:
        return Figures(self._scores, [record.row for record, _ in self._shown])

    def _table(self) -> Table:
        rows = []
        for record, role in self._shown:
            figures = self._figures.of(record.row, is_unread=record.standing is Standing.NEEDS_A_MODEL)
            address = self.viewer.address(record.row)
            is_chosen = record is self._advice.chosen
            rows.append(Row(role, self._detail(record), figures, self._figures.shares(record.row), address, is_chosen))
        return self._figures.table(rows)

    def _detail(self, record: Record) -> str:
        if record.row != FULL:
            return record.cell.label
        details = [] if self._goal.fits(self._scores) else ["does not fit"]
        if self._subject and self._cost_change(self._subject, FULL).mean > 0:
            details.append("the prompt cache makes it cheap")
        return "; ".join(details) or "the whole history"

    def _heading_and_sentence(self) -> tuple[str, str]:
        subject, today, action = self._subject, self._today, self._advice.action
        if action is Action.FINISH:
            return "Finish this run.", f"It is {self._scores.manifest.status}, so its figures cover only a part."
        if action is Action.TRY_OTHERS:
            return "Try other settings.", f"No setting here gives every request a usable history. {self._first_fault()}"
        if action is Action.KEEP and today:
            shown = "is shown to be better, or as good and cheaper"
            return "Keep what you have.", f"Beside {self._todays_name()}, no setting here {shown}.{self._obstacle()}"
        if action is Action.DO_NOT_PRUNE or not subject:
            return "Do not prune.", self._against_today() if today and today.row != FULL else self._why_not_prune()
        if action is Action.ASK_A_MODEL:
            return (
                "Run this again with your model.",
                f"{subject.cell.label} has no score yet, because {subject.reason}.",
            )
        if action is Action.WAIT:
            return "Do not change anything yet.", self._why_wait(subject)
        if not today:
            return f"Use {subject.cell.strategy}.", self._why_use(subject)
        name = subject.cell.label if subject.cell.strategy == today.cell.strategy else subject.cell.strategy
        return f"Switch to {name}.", self._against_today()

    def _obstacle(self) -> str:
        if not (finding := self._advice.obstacle):
            return ""
        loss = wording.share_of(self._scores.about[finding.metric], finding.loss)
        return f" Against today, the closest loses {loss}."

    def _not_judged(self) -> list[str]:
        unread = [each.cell.label for each in self._advice.records if each.reason == REWORDS]
        if not unread or self._advice.action is Action.ASK_A_MODEL:
            return []
        which = unread[0] if len(unread) == 1 else f"{unread[0]} and {len(unread) - 1} more"
        return [f"Only a model can judge {which}, which could be better. Add {notes.to_ask_a_model(self._scores)}."]

    def _first_fault(self) -> str:
        for record in self._advice.ranked:
            if record.standing is Standing.UNUSABLE and not record.cell.control:
                return f"For {record.cell.label}, {record.reason}."
        return ""

    def _todays_name(self) -> str:
        assert self._today
        return "today's full history" if self._today.row == FULL else f"today's {self._today.cell.strategy}"

    def _does(self, row: int) -> str:
        """As in "answers 96% of the questions right"."""
        lead, shares = self._figures.lead, self._figures.shares(row)
        return lead.phrase.format(wording.share(shares.right)) if lead and shares else "fits"

    def _why_use(self, chosen: Record) -> str:
        if not self._goal.fits(self._scores):
            limit = f"{self._goal.context_limit:,} tokens"
            return f"The whole history does not fit in {limit}. Within that, it {self._does(chosen.row)}."
        return f"It {self._saving_in_words(chosen)}, and loses at most {wording.at_most(chosen)} on any score."

    def _against_today(self) -> str:
        subject, today = self._subject, self._today
        assert subject and today
        who = "no pruning" if subject.row == FULL else "it"
        if not self._advice.is_better and today.standing is not Standing.UNUSABLE:
            return wording.sentence(
                f"{who} {self._saving_in_words(subject)}, and is no worse than {self._todays_name()}"
            )
        limit = f"within {self._goal.context_limit:,} tokens, " if not self._goal.fits(self._scores) else ""
        todays = (
            self._does(today.row).removesuffix(" of the questions right")
            if self._advice.is_better
            else f"cannot stay, because {today.reason}"
        )
        cost = wording.cost_change(self._cost_change(subject, today.row).mean)
        parts = [f"{limit}{who} {self._does(subject.row)}", f"{self._todays_name()} {todays}", cost]
        return " ".join(map(wording.sentence, filter(None, parts)))

    def _why_wait(self, lead: Record) -> str:
        start = f"{lead.cell.label} {'is safe' if lead.standing is Standing.SAFE else 'looks safe'}"
        start += f". It {self._saving_in_words(lead)}."
        if lead.standing is Standing.SAFE:
            return f"{start} That saving could be chance."
        if more_needed(self._scores, lead) is None:
            return f"{start} But {lead.reason}."
        pruned, total = self._scores.pruned_conversations(lead.row), len(self._scores.conversations)
        unit = wording.unit(self._scores)
        extent = f"only {pruned:,} of your {counted(total, unit)}" if pruned < total else counted(total, unit)
        return f"{start} But it prunes {extent}, which is too few to be sure."

    def _why_not_prune(self) -> str:
        closest, aim = self._subject, "tokens" if self._aims_at_tokens else "money"
        if not closest or not closest.worst or closest.standing is Standing.UNUSABLE:
            return f"No setting here both saves {aim} and is usable. {self._first_fault()}".strip()
        if not closest.is_candidate:
            fewer = "" if self._aims_at_tokens else f"sends {1 - closest.tokens_ratio:z.0%} fewer tokens, and "
            return f"No usable setting here saves {aim}. {closest.cell.label} {fewer}{self._saving_in_words(closest)}."
        finding = wording.telling(closest)
        loss = wording.share_of(self._scores.about[finding.metric], finding.loss)
        return f"Of the settings that save {aim}, the best loses {loss}{self._where(closest)}."

    @property
    def _aims_at_tokens(self) -> bool:
        return self._goal.measure(self._scores) == "tokens"

    def _cost_change(self, record: Record, against: int) -> Estimate:
        return comparison.drift(self._scores, self._scores.bill, record.row, against)

    def _saving_in_words(self, record: Record) -> str:
        change = comparison.drift(self._scores, self._goal.measure(self._scores), record.row, self._reference).mean
        if self._aims_at_tokens:
            return f"sends {abs(change):.0%} {'fewer' if change < 0 else 'more'} tokens"
        if change >= 0:
            return f"costs {change:.0%} more"
        saving = self._saving(record)
        return f"cuts the bill by {-change:.0%}, or {dollars(saving['dollars'])} {saving['period']}"

    def _saving(self, record: Record) -> Json:
        scores, change = self._scores, self._cost_change(record, self._reference)
        times = [] if scores.manifest.data.synthetic else [t for each in scores.conversations for t in each.times]
        pace = money.pace(self._goal.conversations_per_month, len(scores.conversations), times)
        before = scores.mean(scores.bill, self._reference) * (pace.conversations if pace else 1000)
        return {
            "dollars": -change.mean * before,
            "low": -change.interval[1] * before,
            "high": -change.interval[0] * before,
            "period": "a month" if pace else f"for 1,000 {wording.unit(scores)}s",
            "basis": pace.basis if pace else "conversations_per_month= gives it by the month",
        }

    def _how_sure(self) -> list[str]:
        advice, subject, today, found = self._advice, self._subject, self._today, []
        if today and today.row != FULL and not advice.chosen and today.standing is not Standing.NEEDS_A_MODEL:
            found.append(self._standing_in_words(today, self._todays_name()))
        if subject and today and advice.is_better:
            found += self._gain_in_words(subject, today)
        if not subject or subject.row == FULL or subject is today or subject.standing is Standing.UNUSABLE:
            return found
        if subject.standing is not Standing.NEEDS_A_MODEL:
            found.append(self._standing_in_words(subject, "it" if advice.chosen else subject.cell.label))
        if advice.action in (Action.USE, Action.WAIT):
            found += self._limits_of_the_advice(subject)
        return found + notes.no_times(self._scores, subject.row, self._reference)

    def _gain_in_words(self, better: Record, today: Record) -> list[str]:
        if not self._figures.lead:
            return []
        low, high = right_share(self._scores, self._figures.lead, better.row, today.row).interval
        return [f"The gain over today is {wording.between(low, min(high, 1), ' points')}."] if low > 0 else []

    def _limits_of_the_advice(self, subject: Record) -> list[str]:
        found = []
        low, high = self._cost_change(subject, self._reference).interval
        if high < 0 and not self._advice.is_better:
            found.append(f"The saving is {wording.between(-high, -low, '%')}.")
        if self._advice.chosen and subject.standing is not Standing.SAFE:
            found.append("Of the settings that fit, it loses least.")
        return found + notes.where_it_suffers(self.analysis, subject.row)

    def _standing_in_words(self, record: Record, name: str) -> str:
        if record.standing is Standing.UNUSABLE or not record.worst:
            return wording.sentence(f"as for {name}, {record.reason}")
        allowed = wording.tolerance(self._goal.allows(record.worst.metric))
        opening = "Where it prunes" if self._where(record) else "Against no pruning"
        return f"{opening}, {name} {wording.loss(self._scores, record)}. You allow {allowed}."

    def _where(self, record: Record) -> str:
        """A loss counts only what the setting prunes, so it may be larger than the table's figures suggest."""
        return "" if self._scores.cases["pruned"][record.row].all() else " where it prunes"

    def _next_step(self) -> tuple[str, str]:
        """A sentence, and the code that goes with it."""
        scores, subject, action = self._scores, self._subject, self._advice.action
        if action is Action.FINISH:
            cap = " with a higher max_spend" if "max_spend" in scores.manifest.status else ""
            return f"Give the same command again{cap}, and it goes on from where it stopped.", ""
        if action is Action.USE:
            bare = " Here question is the user's own words, without the documents." if "query=" in self._python else ""
            return self._before_shipping() + bare, self._python
        if action is Action.ASK_A_MODEL and scores.manifest.models.judges_a_real_model:
            return notes.RETRY, ""
        if action is Action.ASK_A_MODEL:
            return "Add this to the same command, so that a model reads what it sends.", notes.to_ask_a_model(scores)
        if action is Action.TRY_OTHERS and not self._goal.fits(scores):
            code = f"strategy=hybrid strategy.max_tokens={self._goal.context_limit} clip=true"
            return "Add this to the same command.", code
        if action is Action.TRY_OTHERS:
            return "Mend the setting, or leave out strategies= to search them all.", ""
        if action is Action.WAIT and subject:
            return self._what_would_settle(subject), ""
        if action is Action.KEEP:
            return "Gate today's setting in CI, so that a later change cannot make it worse unseen.", ""
        return "Send the whole history. To see where the money goes instead, run prunebench describe on these logs.", ""

    def _what_would_settle(self, lead: Record) -> str:
        unit = wording.unit(self._scores)
        if more := more_needed(self._scores, lead):
            return f"Run this again with about {more:,} more {unit}s like these."
        if comparison.not_scored(self._scores, lead.row):
            return notes.RETRY
        return f"Run this again with more {unit}s like these."

    def _before_shipping(self) -> str:
        manifest = self._scores.manifest
        if manifest.data.synthetic:
            return "These chats are synthetic, so run this on your own logs, with data=, before you ship it."
        if agents := [kind for kind in manifest.data.kinds if kind in CLOSED_AGENTS]:
            return f"To use it with {listed(agents)}, follow the proxy recipe in the manual's page on rolling out."
        if manifest.models.answerer_is_real:
            return "Ship it, and gate it in CI."
        who = (
            "No model read the pruned history"
            if manifest.models.answerer == "none"
            else "A small local reader stood in"
        )
        return f"{who}. Check it with your own model (answerer=endpoint) before you ship it."

    @cached_property
    def _setting(self) -> Setting:
        """What was measured. Its breakpoints are those that the bill of this report assumes."""
        assert self._subject
        cell, manifest, prices = self._subject.cell, self._scores.manifest, self._scores.prices
        update: Json = {"strategy": cell.strategy, "params": cell.params}
        if prices:
            takes_markers = any(each.takes_markers for each in prices.used.values())
            update["breakpoints"] = takes_markers and manifest.data.takes_breakpoints
        return manifest.setting.model_copy(update=update)

    @property
    def _python(self) -> str:
        assert self._subject
        return self._setting.python(self._subject.cell.function, passes_query=self._scores.manifest.data.has_documents)

    @cached_property
    def recommendation(self) -> Json:
        """What recommendation.json holds. A cell that is only in the lead stands under `lead`, with no line."""
        advice, summary, paid = self._advice, self.summary, notes.money_of(self._scores)
        found: Json = {"format_version": FORMAT_VERSION, "outcome": OUTCOMES.get(advice.action, "cannot_tell")}
        found |= {"sentence": f"{summary.heading} {summary.sentence}", "how_sure": " ".join(summary.sure)}
        found["next_step"] = " ".join(filter(None, [summary.next_step, summary.code]))
        if advice.chosen:
            found |= self._measured(advice.chosen) | self._to_apply(advice.chosen)
        elif advice.action is Action.WAIT and advice.subject:
            found["lead"] = self._measured(advice.subject)
        if self._today:
            found["current"] = self._named(self._today)
        others = [
            each for each in advice.ranked if each.is_candidate and not each.is_screened and each is not advice.subject
        ]
        found["runners_up"] = [self._named(each) | {"why_not": self._why_not(each)} for each in others[:RUNNERS_UP]]
        if paid:
            found |= {"recorded_cost": paid.recorded, "modelled_cost": paid.audit.modelled}
        found |= {"terms": self._goal.model_dump(), "prices": notes.prices_label(self._scores)}
        return dict(wording.without_nan(found))

    def _why_not(self, record: Record) -> str:
        return f"it {self._saving_in_words(record)}, and {wording.loss(self._scores, record)}"

    def _named(self, record: Record) -> Json:
        scores, row = self._scores, record.row
        found: Json = {"strategy": record.cell.strategy, "params": record.cell.params}
        found |= {"standing": record.standing.value, "reason": record.reason, "verdict": record.verdict.name}
        found["cost_ratio"] = 1 + comparison.drift(scores, "cost", row).mean
        found["cost_ratio_with_rereads"] = 1 + comparison.drift(scores, "cost_with_rereads", row).mean
        if self._today:
            found["cost_ratio_to_current"] = 1 + self._cost_change(record, self._today.row).mean
        return found

    def _measured(self, record: Record) -> Json:
        drifts = {each.metric: (each.drift.mean, *each.drift.interval) for each in record.measured}
        return self._named(record) | {
            "drift": {name: dict(zip(("mean", "low", "high"), drift, strict=True)) for name, drift in drifts.items()},
            "loss_at_most": record.loss_at_most,
            "prunes": wording.extent(self._scores, record.row),
        }

    def _to_apply(self, chosen: Record) -> Json:
        config, ratio = self._scores.manifest.config, 1 + self._cost_change(chosen, self._reference).mean
        overrides = self._setting.overrides(config["prices"] if self._scores.prices else {})
        if config.get("times"):
            overrides += " times=true"
        return {
            "saving": None if math.isnan(ratio) else self._saving(chosen),
            "break_even_steps": money.break_even(ratio),
            "setting": self._setting.model_dump(mode="json"),
            "python": self._python,
            "overrides": None if chosen.cell.function else overrides,
        }
