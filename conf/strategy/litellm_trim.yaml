name: litellm_trim
