name: mask_tool_results
