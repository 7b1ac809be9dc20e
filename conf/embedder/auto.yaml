# The model of default.yaml for English chats, and that of multilingual.yaml for others.
name: local
model: auto
