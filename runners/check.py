"""Find histories on which a pruner's output is invalid, and print the smallest. Exits 3 if there is one.

prunebench check strategy=langchain_trim
prunebench check strategy=custom strategy.function=my_package.history.prune data=logs.jsonl

histories=N  seed=N                  how many to generate, and from which seed
format=NAME                          to generate: openai, anthropic, responses, bedrock, gemini or ai_sdk
'rules=[bound_thinking,alternate]'   further rules to hold it to
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("check", __doc__)
