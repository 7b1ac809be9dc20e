# Strategies and budgets that fit the data. Where you name strategies or axes, the rest is as in default.yaml.
auto: true
