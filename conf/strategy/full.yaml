name: full
