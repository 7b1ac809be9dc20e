"""One colour and one marker for each strategy, everywhere. The colours are Okabe and Ito's, and Paul Tol's."""

import zlib

_STYLES = {
    "fifo": ("#E69F00", "s"),
    "stepped_fifo": ("#999933", "P"),
    "sliding_window": ("#56B4E9", "v"),
    "top_k": ("#009E73", "o"),
    "rir": ("#CC79A7", "D"),
    "llm_prompt": ("#D55E00", "^"),
    "hybrid": ("#0072B2", "h"),
    "mask_tool_results": ("#882255", "<"),
    "summarize": ("#332288", ">"),
    "langchain_trim": ("#117733", "d"),
    "working_set": ("#DC267F", "o"),
    "langchain_clear": ("#44AA99", "p"),
    "langchain_summarize": ("#AA4499", "X"),
    "litellm_trim": ("#A6761D", "8"),
    "agents_trim": ("#648FFF", "^"),
    "anthropic_clear": ("#CC6677", "H"),
    "llmlingua2": ("#785EF0", "v"),
    "full": ("#000000", "*"),
    "empty": ("#777777", "x"),
    "random": ("#777777", "+"),
    "oracle": ("#777777", "1"),
}
LINE_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")  # for the lines of one strategy
_FOR_OTHERS = (("#AA4499", "X"), ("#44AA99", "p"), ("#661100", "8"))


def style_of(strategy: str) -> tuple[str, str]:
    return _STYLES.get(strategy) or _FOR_OTHERS[zlib.crc32(strategy.encode()) % len(_FOR_OTHERS)]
