"""The labels as they stand, and everything that is fitted on them."""

from fastal._round._ledger import Ledger
from fastal._round._round import Round
from fastal._round._task import Task
