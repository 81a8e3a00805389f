"""Figures from Saar-Tsechansky and Provost (2004), for the sets that we have."""

# Bootstrap-LV's percentage of phases with savings and its mean relative saving, against
# each of these baselines: Tables 1, 2 and 3.
BASELINES = ("random", "uncertainty", "WUS")
SAVINGS = {
    "abalone": [(92.5, 34.9), (50.0, 17.63), (57.1, 7.97)],
    "adult": [(96.0, 17.8), (69.23, 9.56), (76.0, 4.99)],
    "breast-cancer-w": [(100.0, 23.8), (55.56, 10.9), (44.44, 0.1)],
    "car": [(89.6, 23.3), (62.5, 9.95), (92.85, 9.74)],
    "connect-4": [(100.0, 45.5), (89.47, 43.89), (47.36, 2.1)],
    "contraceptive": [(93.7, 18.4), (50.0, 11.76), (33.33, -2.51)],
    "german": [(57.1, 5.8), (81.25, 24.74), (68.75, 17.24)],
    "hypothyroid": [(100.0, 64.6), (71.43, 17.1), (100.0, 65.41)],
    "kr-vs-kp": [(100.0, 18.1), (94.74, 33.9), (31.57, -1.34)],
    "letter-a": [(72.4, 14.5), (85.0, 15.5), (30.0, -7.23)],
    "letter-vowel": [(50.0, 2.1), (100.0, 63.8), (46.66, 0.32)],
    "optdigits": [(94.4, 24.5), (100.0, 26.08), (64.28, 8.32)],
    "pendigits": [(100.0, 61.0), (95.0, 27.45), (90.0, 36.39)],
    "sick-euthyroid": [(93.1, 45.2), (100.0, 59.13), (100.0, 41.33)],
    "solar-flare": [(64.2, 13.5), (0.0, -16.66), (0.0, -16.79)],
    "yeast": [(75.0, 23.6), (53.33, 7.74), (73.33, 16.59)],
}


def against(baseline: str) -> dict[str, tuple[float, float, bool]]:
    """Return each set's two figures, and whether they pass the paper's test."""
    pairs = {name: own[BASELINES.index(baseline)] for name, own in SAVINGS.items()}
    return {name: (a, b, a >= 65 and b >= 5) for name, (a, b) in pairs.items()}
