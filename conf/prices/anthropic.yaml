# Dollars for a million tokens. The cache figures are multiples of the input price.
model: Claude Sonnet 5
as_of: "2026-12-25"
input: 2.00
output: 10.00
caching: true
cache_read: 0.1
cache_write: 1.25
cache_minimum: 1024
cache_step: 1
cache_seconds: 300
pruner: {input: 1.00, output: 5.00}   # Claude Haiku 4.5
