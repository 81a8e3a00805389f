"""Probability estimation trees: growing them, and their scikit-learn classifiers."""

from fastal._pet._columns import check_columns
from fastal._pet._fit import bootstrap_counts, fit_pet_committee
from fastal._pet._pet import BaggedPETClassifier, PETClassifier
