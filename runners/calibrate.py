"""Measure a model judge's agreement with labelled answers. The default judge is DeepEval.

prunebench calibrate judge=ragas data=labels.csv
prunebench calibrate judge=deepeval data=labels.csv limit=100 max_spend=1

data=FILE   BEGIN, MTRAG, NQ301, or a CSV with the columns question, answer, context, reference,
            and a label under faithfulness, answer_relevancy or correctness
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("calibrate", __doc__)
