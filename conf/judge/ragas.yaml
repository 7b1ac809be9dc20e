# Any setting under endpoint can be given here too, for the judge alone.
name: ragas
