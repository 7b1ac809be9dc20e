defaults:
  - anthropic
  - _self_

cache_write: 2.0
cache_seconds: 3600
