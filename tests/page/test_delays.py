"""A queue lasts through a full fit, however rare those have become."""

import pytest

from fastal._project._desk._delays import Delays
from fastal._strategies._steps import stride


@pytest.mark.parametrize("n_labels", [512, 2000, 4096, 50_000])
@pytest.mark.parametrize("n_before", [0, 5])
def test_a_fit_is_remembered_until_the_next(n_labels, n_before):
    delays = Delays()
    for seconds in [0.02] * n_before + [1.0] + [0.02] * (2 * stride(n_labels)):
        delays.add(seconds)
    assert delays.longest(n_labels) > 2


def test_a_slow_start_does_not_lengthen_the_first_queues():
    delays = Delays()
    for seconds in 3.0, 0.1:
        delays.add(seconds)
    assert delays.longest(20) < 0.2
