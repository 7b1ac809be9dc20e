defaults:
  - anthropic
  - _self_

caching: false
