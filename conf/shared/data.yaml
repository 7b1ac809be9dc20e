# @package _global_
data: bundled:default        # a bundled set, a file, a folder or hf:NAME
questions: null      # a CSV or .xlsx sheet with the columns conversation id, question and expected answer
format: null         # told by structure unless given
messages_key: null   # where a record keeps its messages, such as traj or request.messages
columns: null        # a table's own names, as columns.conversation=ticket; also role, content, order, timestamp
day_first: null      # whether 01/02/2026 is the first of February, where a log leaves that open
on_error: stop       # or skip, which lists the bad records and goes on
limit: null          # the first N conversations
probes: null         # a seeded sample of N probes from each
seed: 0
