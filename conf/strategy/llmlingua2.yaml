name: llmlingua2
