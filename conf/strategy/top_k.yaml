name: top_k
