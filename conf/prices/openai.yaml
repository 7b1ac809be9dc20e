preset: openai
