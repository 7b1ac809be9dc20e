name: local
reader: deepset/roberta-base-squad2   # an extractive question-answering model
