name: local
model: google/flan-t5-base
