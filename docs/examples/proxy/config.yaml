model_list:
  - model_name: "claude-*"
    litellm_params: {model: "anthropic/claude-*"}
  - model_name: "gpt-*"
    litellm_params: {model: "openai/gpt-*"}
litellm_settings:
  callbacks: pruning_hook.pruning
general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY
