name: local
reranker: cross-encoder/ms-marco-MiniLM-L6-v2
reader: google/flan-t5-base
