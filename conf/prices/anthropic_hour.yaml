preset: anthropic_hour
