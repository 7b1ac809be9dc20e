name: empty
