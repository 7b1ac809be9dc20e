"""Prices, and the model of the prompt cache."""
