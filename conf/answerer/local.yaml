name: local
reader: deepset/tinyroberta-squad2   # an extractive question-answering model
