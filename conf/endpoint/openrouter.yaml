base_url: https://openrouter.ai/api/v1
model: openai/gpt-5.6-luna
api_key_env: OPENROUTER_API_KEY
priced_as: gpt-5.6-luna
