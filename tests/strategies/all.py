"""Every strategy, in each mode that takes a path of its own."""

import fastal


def first_class(proba):
    return proba[:, 0]


ROWWISE = [
    fastal.RandomSampling(),
    fastal.BootstrapLV(),
    fastal.BootstrapLV(4, "top"),
    fastal.UncertaintySampling(),
    fastal.UncertaintySampling("entropy", "sample", 2.0),
    fastal.WeightedUncertaintySampling(),
    fastal.QueryByCommittee(4),
    fastal.QueryByCommittee(5, "vote_entropy", "sample"),
    fastal.ScoreSampling(first_class),
    fastal.ScoreSampling(first_class, "sample", 1.0),
]
BY_DISTANCE = [
    fastal.ACMS(),
    fastal.ACMS(metric="euclidean", n_initial=2, density=0.5),
    fastal.CoreSet(),
    fastal.CoreSet("cosine"),
]
#: They compare only a shortlist or a sample, and promise no prefix.
BY_BATCH = [
    fastal.DiverseBatch(fastal.UncertaintySampling()),
    fastal.DiverseBatch(fastal.BootstrapLV(), 8, "cosine"),
    fastal.TypicalSampling(),
]
#: It looks for one label, so its labels must be of that type.
SEARCHES = [fastal.RelevanceSampling(1)]
#: Its batches go on record and may be short, so tests/proof checks it instead.
GOALS = [fastal.LabelAll()]
ALL = [*ROWWISE, *BY_DISTANCE, *BY_BATCH, fastal.BADGE(), fastal.Auto()]


def name(strategy):
    params = strategy.get_params(deep=False)
    words = [value for value in params.values() if isinstance(value, str)]
    return "-".join([type(strategy).__name__, *words])


def samples(strategy):
    """Say whether it draws in proportion to its scores."""
    strategy = getattr(strategy, "strategy", strategy)
    always = fastal.Auto, fastal.RandomSampling, fastal.WeightedUncertaintySampling
    return isinstance(strategy, always) or vars(strategy).get("selection") == "sample"
