base_url: https://api.openai.com/v1
model: gpt-5.6-luna
api_key_env: OPENAI_API_KEY
priced_as: gpt-5.6-luna   # for a model whose price is not known; or set input_price and output_price
