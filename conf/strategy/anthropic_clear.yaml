name: anthropic_clear
