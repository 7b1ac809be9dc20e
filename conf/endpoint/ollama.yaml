base_url: http://127.0.0.1:11434/v1
model: ???
api_key_env: null
concurrency: 1
timeout: 600
max_tokens: 512
context_window: 4096   # Ollama cuts a longer prompt in silence; set this to the server's OLLAMA_CONTEXT_LENGTH
