# Every strategy that has a budget, at the same four. The others are set to land near them.
fifo: {max_tokens: [500, 1000, 2000, 4000]}
stepped_fifo: {max_tokens: [500, 1000, 2000, 4000]}
sliding_window: {turns: [6, 12, 25, 50]}
top_k: {granularity: message, keep_recent: 0, top_k: [10, 21, 43, 87]}
rir: {max_tokens: [500, 1000, 2000, 4000]}
llm_prompt: {max_tokens: [500, 1000, 2000, 4000], max_turns: 10}
hybrid: {max_tokens: [500, 1000, 2000, 4000]}
random: {max_tokens: [500, 1000, 2000, 4000]}
