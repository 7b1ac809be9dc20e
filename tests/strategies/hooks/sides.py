"""A file of its own, so that another process can import it without the frameworks."""

from strategies.hooks.hook import Call, Hook
from tests.helpers import agent_run


def sides(count, **rollout):
    hook, found = Hook("full", log="unused", **rollout), []
    for number in range(count):
        call = Call(None)
        hook.serve(call, {"messages": agent_run(number % 3, seed=number)[:-1]}, "messages", None)
        found.append(call.line.side)
    return found
