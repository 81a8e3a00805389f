"""Simulated labelling runs, to learn what a strategy saves."""

from fastal._evaluation._result import Simulation
from fastal._evaluation._simulate import simulate
