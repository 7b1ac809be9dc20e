# Any setting under endpoint can be given here too, for the judge alone.
name: ragas
embedder: auto   # the local model that its relevancy uses; auto is chosen by the language of the chats
