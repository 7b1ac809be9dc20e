"""Local and remote models. Each loads at first use, and sends its calls through the cache."""
