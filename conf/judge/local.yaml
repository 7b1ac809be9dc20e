name: local
entailment: cross-encoder/nli-deberta-v3-small
reranker: cross-encoder/ms-marco-MiniLM-L6-v2
reader: deepset/tinyroberta-squad2
