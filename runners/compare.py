"""Say what a setting really did, from recorded usage. Exits 0 PASS, 3 FAIL, 4 INCONCLUSIVE, 1 could not run.

prunebench compare data=pruning.jsonl                    the log of a hook with a holdout
prunebench compare control=before/ treated=after/        anything that describe reads
prunebench compare control=a.csv treated=b.csv           tables with id, cost, and where known steps and success

run=DIR          the sweep, whose prediction is set beside the result
tolerance=0.05   the share of its successes that the treated side may lose
control_success=FILE treated_success=FILE   for logs: a table with id and success, or SWE-bench's report
json=true   out=DIR (compare.html, compare.json and compare.csv go there)
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("compare", __doc__)
