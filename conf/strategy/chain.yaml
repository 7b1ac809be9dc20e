name: chain
