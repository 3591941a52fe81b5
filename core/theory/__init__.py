"""The constraint theory behind the solver, for study, for tests and for tools. docs/method.md derives it."""

from .force import Loads, loads
from .matrix import Problem, direct, gauss_seidel, jacobi, pgs
from .position import Separation, separate
from .rows import Rows, read_rows
from .textbook import sequential_impulses, simulate_textbook

__all__ = [
    "Loads",
    "Problem",
    "Rows",
    "Separation",
    "direct",
    "gauss_seidel",
    "jacobi",
    "loads",
    "pgs",
    "read_rows",
    "separate",
    "sequential_impulses",
    "simulate_textbook",
]
