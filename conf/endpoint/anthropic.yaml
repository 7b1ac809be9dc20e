base_url: https://api.anthropic.com/v1
model: claude-haiku-5-5
api_key_env: ANTHROPIC_API_KEY
structured_output: none   # the compatible endpoint ignores response_format
max_tokens: 8192          # thinking counts towards it
priced_as: claude-haiku-4-5
