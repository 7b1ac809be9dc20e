base_url: http://127.0.0.1:8080/v1
model: default
api_key_env: null
concurrency: 1
timeout: 600
