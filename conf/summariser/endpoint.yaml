# Any setting under endpoint can be given here too, for this role alone.
name: endpoint
