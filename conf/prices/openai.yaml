# Dollars for a million tokens. The cache figures are multiples of the input price.
model: GPT-4.1
as_of: "2026-12-25"
input: 2.00
output: 8.00
caching: true
cache_read: 0.25
cache_write: 1.0
cache_minimum: 1024
cache_step: 128
cache_seconds: 300
pruner: {input: 0.40, output: 1.60}   # GPT-4.1 mini
