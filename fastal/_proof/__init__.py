"""The proof that few of a pool's labels are wrong, and its forecast."""

from fastal._proof._calibration import Calibration, calibrate
from fastal._proof._guesses import LEVELS, NEW, Guesser, Guesses, guess, guess_all
from fastal._proof._plan import Outlook, Plan, best_plan, rates_of, with_training
from fastal._proof._record import Attempt, Goal, Proof, Trail
from fastal._proof._standing import Standing
