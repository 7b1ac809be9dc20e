"""Speed and memory as ratios within one run, and the scripts that fit our weights."""
