"""Boosted trees from scikit-learn, LightGBM, XGBoost and CatBoost, run natively.

No library is imported for this: a model is known by the name of its class.
"""

from fastal._models._boosters._model import BoostedModel
