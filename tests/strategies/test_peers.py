import pytest

from strategies import prune
from tests.helpers import agent_run, user


@pytest.mark.parametrize(
    ("name", "params", "sign"),
    [
        ("langchain_clear", {"trigger": 500}, "[cleared]"),
        ("langchain_summarize", {"trigger_tokens": 700, "keep_messages": 4}, "summary of the conversation"),
        ("agents_trim", {"recent_turns": 1}, "Trimmed"),
        ("anthropic_clear", {"trigger": 500}, "Tool result cleared"),
    ],
)
def test_a_peer_prunes_by_its_own_rules(name, params, sign, models):
    log = [*agent_run(8, lines=14), user("Next.")]
    pruned = prune(log, name, models=models, **params)
    assert len(str(pruned)) < 0.85 * len(str(log))
    assert sign not in str(log)
    assert sign in str(pruned)
    assert pruned[-1] is log[-1]
    assert prune(log[:4], name, models=models) == log[:4]


def test_litellm_keeps_the_system_prompt_and_the_newest_messages():
    log = [*agent_run(8, lines=14), user("Next.")]
    pruned = prune(log, "litellm_trim", max_tokens=600)
    assert (pruned[0], pruned[-2:]) == (log[0], log[-2:])
    assert "total_0_0" not in str(pruned)


@pytest.mark.slow
def test_llmlingua_drops_words_of_old_messages_and_keeps_every_message(models):
    log = [*agent_run(4, lines=14), user("Next.")]
    pruned = prune(log, "llmlingua2", models=models)
    assert [message["role"] for message in pruned] == [message["role"] for message in log]
    assert len(pruned[3]["content"]) < 0.8 * len(log[3]["content"])
