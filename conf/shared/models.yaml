# @package _global_
tokenizer: openai-community/gpt2   # a Hugging Face name, or tiktoken:ENCODING
device: auto                       # auto, cpu or cuda
cache: .prunebench/cache
max_spend: null                    # dollars
rules: []                          # further rules of your provider: bound_thinking, alternate
times: false                       # show pruners the log's times; your requests must then carry them too
clip: false                        # keep the head and tail of a tool result that would not fit the budget
