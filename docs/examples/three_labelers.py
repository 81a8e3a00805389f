"""Find the weakest of three labellers, and mend the likeliest wrong labels.

Usage: python three_labelers.py

It runs the fastal command in a temporary folder, on scikit-learn's digits. The people
are simulated: each gives a wrong digit at their own rate.
"""

import io
import json
import runpy
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

ERROR_RATES = {"Ann": 0.02, "Bob": 0.05, "Cy": 0.3}
X, truth = load_digits(return_X_y=True, as_frame=True)
rng = np.random.default_rng(0)
scratch = TemporaryDirectory()
folder = Path(scratch.name)


def fastal(line: str) -> str:
    """Run the command as `python -m fastal` does, and return what it prints."""
    print(f"$ fastal {line}")
    sys.argv[1:] = line.split()
    with chdir(folder), redirect_stdout(io.StringIO()) as output:
        try:
            runpy.run_module("fastal", run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise
    return output.getvalue().strip()


def label(name: str, options: str) -> pd.Series:
    """Get a sheet for this person, and fill it in as they would."""
    path = folder / fastal(f"next digits --by {name} {options}")
    sheet = pd.read_csv(path)
    is_wrong = rng.random(len(sheet)) < ERROR_RATES[name]
    slips = is_wrong * rng.integers(1, 10, len(sheet))
    sheet["label"] = (sheet["image"].map(truth) + slips) % 10
    sheet.to_csv(path, index=False)
    return sheet.set_index("image")["label"]


X.rename_axis("image").to_csv(folder / "digits.csv")
fastal("init digits --pool digits.csv --id image")
first = pd.concat([label(name, "-n 150") for name in ERROR_RATES])

status = json.loads(fastal("status digits --json"))
people = sorted(status["labelers"], key=lambda person: person["accuracy"])
for person in people:
    print("  {name}: {accuracy:.0%} right ({low:.0%} to {high:.0%})".format(**person))
if people[0]["worse_than"]:
    print(f"The weakest labeller is {people[0]['name']}.")

# The best of them takes a second look. Where that differs, the next best decides.
label(people[-1]["name"], f"-n 0 --recheck {len(status['suspects'])}")
status = json.loads(fastal("status digits --json"))
votes = pd.DataFrame(status["disputed_answers"], columns=["id", "by"])
n_open = status["disputed"] - (votes["by"] == people[-2]["name"]).sum()
label(people[-2]["name"], f"-n {max(n_open, 1)}")
fastal("export digits --people -o labels.csv")
last = pd.read_csv(folder / "labels.csv", index_col="image")["label"]

before, after = (np.sum(x.to_numpy() != truth[x.index]) for x in (first, last))
n_disputed = len(first.index.difference(last.index))
print(f"Wrong labels fell from {before} to {after}. Still disputed: {n_disputed}.")
scratch.cleanup()
