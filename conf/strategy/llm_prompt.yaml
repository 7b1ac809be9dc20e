name: llm_prompt
