# DeepEval on the answerer's endpoint, if it has one. Any setting under endpoint can be given here too.
name: auto
