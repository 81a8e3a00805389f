"""The proof that few of a pool's labels are wrong, and the plan for it."""

from fastal._proof._calibration import Calibration, calibrate
from fastal._proof._draws import draw, most_doubtful
from fastal._proof._guesses import LEVELS, NEW, Guesser, Guesses, guess, guess_all
from fastal._proof._learning import (
    MOST_LABELS,
    Learning,
    cheapest_training,
    with_training,
)
from fastal._proof._plan import Outlook, Plan, Wealth, best_plan, rates_of
from fastal._proof._record import Attempt, Goal, Proof, Trail
from fastal._proof._standing import Standing
