"""The figures in a text, by value, and whether a claim's figures follow from its quotations."""

from loopwright.domain.figures.arithmetic import evaluate
from loopwright.domain.figures.checking import derivation_fault, unsupported

__all__ = ["derivation_fault", "evaluate", "unsupported"]
