# A list is an axis, and a strategy's axes are crossed. Any other value is the same in every cell.
fifo: {max_tokens: [500, 1000, 2000, 4000]}
sliding_window: {turns: [2, 5, 10, 20]}
stepped_fifo: {max_tokens: [2000, 4000]}
top_k: {top_k: [3, 5, 10, 20], threshold: [null, 0.3, 0.5]}
rir: {threshold: [0.1, 0.2, 0.3, 0.4, 0.5, 0.65]}
llm_prompt: {max_turns: [2, 4, 6, 10]}
mask_tool_results: {}
hybrid: {max_tokens: [500, 1000, 2000, 4000]}
empty: {}
random: {}
oracle: {}
