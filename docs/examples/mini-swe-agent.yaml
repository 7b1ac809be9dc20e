model:
  model_class: strategies.hooks.mini_swe_agent.Pruning
  pruning: {strategy: working_set, aggressiveness: 0.5, breakpoints: true}
