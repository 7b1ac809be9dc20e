base_url: https://generativelanguage.googleapis.com/v1beta/openai
model: gemini-3.8-flash
api_key_env: GEMINI_API_KEY
temperature: null   # Google advises its default for the Gemini 3 models
reasoning_effort: low
max_tokens: 8192
priced_as: gemini-3.8-flash
