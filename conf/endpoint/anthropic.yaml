base_url: https://api.anthropic.com/v1
model: claude-haiku-4-5
api_key_env: ANTHROPIC_API_KEY
structured_output: none   # the compatible endpoint ignores response_format
input_price: 1.00         # dollars for a million tokens; change both with the model
output_price: 5.00
