import pytest

from strategies import prune
from tests.helpers import agent_run, user


@pytest.mark.parametrize(
    ("name", "params", "sign"),
    [
        ("langchain_clear", {"trigger": 500}, "[cleared]"),
        ("langchain_summarize", {"trigger_tokens": 700, "keep_messages": 4}, "summary of the conversation"),
        ("litellm_trim", {"max_tokens": 600}, "Next."),
        ("agents_trim", {"recent_turns": 1}, "Trimmed"),
        ("anthropic_clear", {"trigger": 500}, "Tool result cleared"),
        pytest.param("llmlingua2", {}, "Next.", marks=pytest.mark.slow),
    ],
)
def test_a_peer_prunes_by_its_own_rules(name, params, sign, models):
    log = [*agent_run(8, lines=14), user("Next.")]
    pruned = prune(log, name, models=models, **params)
    assert len(str(pruned)) < 0.85 * len(str(log))
    assert sign in str(pruned)
    assert pruned[-1] is log[-1]
    assert name == "llmlingua2" or prune(log[:4], name, models=models) == log[:4]
