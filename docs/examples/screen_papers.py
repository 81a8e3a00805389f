"""Screen papers to a proved stop: ``python screen_papers.py kitchenham-2010.csv``.

The file has the columns ``title``, ``abstract`` and ``label``, as the reviews in
ASReview's collection do. Its labels, 1 for a relevant paper, play the reader.
"""

import sys

import pandas as pd

import fastal

papers = pd.read_csv(sys.argv[1])
relevant = papers.pop("label").to_numpy()

strategy = fastal.RelevanceSampling(1, recall=0.95)
learner = fastal.ActiveLearner(papers[["title", "abstract"]], strategy, random_state=0)
learner.teach(relevant.argmax(), 1)  # the one paper known at the start

reason = "budget"
while reason == "budget":
    reason = learner.run(
        lambda rows: relevant[rows], budget=100, batch_size=20, recall=0.95
    )
    print(
        f"{len(learner.labels):6,} read, {learner.labels.sum():4} found, "
        f"recall at least {learner.recall_bound():.0%}"
    )

print(f"Stopped with {len(papers) - len(learner.labels):,} papers unread.")
print(f"The true recall is {learner.labels.sum() / relevant.sum():.1%}.")
