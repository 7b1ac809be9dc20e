"""Who scores the answers."""
