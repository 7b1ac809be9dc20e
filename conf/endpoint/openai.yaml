base_url: https://api.openai.com/v1
model: gpt-4.1-mini
api_key_env: OPENAI_API_KEY
input_price: 0.40   # dollars for a million tokens; change both with the model
output_price: 1.60
