# @package _global_
tokenizer: openai-community/gpt2   # a Hugging Face name, or tiktoken:ENCODING
device: auto                       # auto, cpu or cuda
cache: .prunebench/cache
max_spend: null                    # dollars
