"""Go from hints to a proved labelling: ``python prove_from_hints.py misinfo.csv.gz``.

The file has a ``text``, a language model's ``hint`` and its ``confidence``. The
publishers' ``label`` plays the person who is asked.
"""

import sys

import pandas as pd

import fastal

table = pd.read_csv(sys.argv[1])
truth = table.pop("label")
print(
    f"The hints alone are wrong on {(table['hint'] != truth).mean():.1%} of the rows."
)

learner = fastal.ActiveLearner(table[["text"]], fastal.LabelAll(0.05), random_state=0)
learner.hint(table["hint"], confidence=table["confidence"], by="model")
reason = learner.run(lambda rows: truth.iloc[rows], budget=len(table), batch_size=50)

result, hints = learner.all_labels(), learner.labelers()["model"]
print(f"{reason}, after {len(learner.labeled_rows):,} of {len(table):,} labels.")
print(f"The hints are put at {hints.low:.0%} to {hints.high:.0%} right.")
print(f"At most {result.error_bound:.1%} of the labels are wrong.")
print(f"In truth {(result.labels != truth).mean():.1%} are.")
