"""Statistics, the gate's rule, baselines and the recommendation."""
