preset: anthropic
