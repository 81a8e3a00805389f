"""Every metric by name: how a simulation measures it, and how an audit estimates it."""

from collections.abc import Callable
from dataclasses import dataclass

from fastal._measure import _exact
from fastal._measure._ratios import AUC, Ratio, Retrieval, RootMean


@dataclass(frozen=True)
class Metric:
    """One measure of a model. ``Task.metrics`` says which suit a kind of label."""

    #: Its name on a plot.
    title: str
    #: Its value where every label is known, if ``simulate`` offers it.
    measure: Callable[[_exact.Phase], float] | None = None
    #: It as a ratio of totals over the pool, if an audit can estimate it.
    ratio: Ratio | None = None
    #: Whether it rises to 1 as a model improves, or falls to 0.
    rises: bool = False
    needs_test: bool = True
    #: In an audit it is about one class or tag, the positive one.
    of_one_class: bool = False


METRICS = {
    "bmae": Metric("BMAE", _exact.bmae),
    "brier": Metric("Brier score", _exact.brier, Ratio()),
    "auc": Metric("AUC", _exact.auc, AUC(), rises=True, of_one_class=True),
    "log_loss": Metric("Log loss", _exact.log_loss),
    "accuracy": Metric("Accuracy", _exact.accuracy, Ratio(), rises=True),
    "labeling_accuracy": Metric(
        "Labelling accuracy", _exact.labeling_accuracy, rises=True, needs_test=False
    ),
    "average_precision": Metric(
        "Average precision", _exact.average_precision, rises=True
    ),
    "f1_macro": Metric("Macro F1", _exact.f1_macro, rises=True),
    "found": Metric("Share found", _exact.found, rises=True, needs_test=False),
    "precision": Metric("Precision", None, Retrieval(1), rises=True, of_one_class=True),
    "recall": Metric("Recall", None, Retrieval(0), rises=True, of_one_class=True),
    "f1": Metric("F1", None, Retrieval(0.5), rises=True, of_one_class=True),
    "prevalence": Metric("Prevalence", None, Ratio(), of_one_class=True),
    "mae": Metric("MAE", _exact.mae, Ratio()),
    "rmse": Metric("RMSE", _exact.rmse, RootMean()),
}
