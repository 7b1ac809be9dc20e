"""Say what a log holds, and where its money goes. It needs no model.

prunebench describe data=~/.claude/projects/my-project
prunebench describe data=gateway.jsonl json=true

prices.model=NAME            price it as another model
conversations_per_month=N    for dollars a month, in place of the log's own dates
columns.conversation=NAME    a table's own column names; also role, content, order and timestamp
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("describe", __doc__)
