name: local
workers: 2
