base_url: http://127.0.0.1:8000/v1
model: ???
api_key_env: VLLM_API_KEY
concurrency: 16
logprobs: true
