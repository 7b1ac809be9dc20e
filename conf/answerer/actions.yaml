# Only `same_action`: no answers and no judge. Any setting under endpoint can be given here too.
name: actions
