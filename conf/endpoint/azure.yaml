base_url: ???   # https://YOUR-RESOURCE.openai.azure.com/openai/v1
model: ???      # your deployment; name it after its model, so that its parameters and price are known
api_key_env: AZURE_OPENAI_API_KEY
priced_as: gpt-5.6-luna
