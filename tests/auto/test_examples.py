import re

import pytest

from tests.test_docs import run_example


@pytest.mark.parametrize(
    ("script", "file", "least"),
    [
        ("label_customers", "as-published/Telco-Customer-Churn.csv", 0.8),
        ("label_queries", "text/multiclass-banking77.jsonl.gz", 0.65),
        ("label_queries", "embeddings/banking77.npz", 0.83),
    ],
)
def test_it_goes_from_no_labels_to_a_model(script, file, least, data_dir, tmp_path):
    output = run_example(script, tmp_path, data_dir / file)
    assert float(re.search(r"0\.\d+", output)[0]) > least
