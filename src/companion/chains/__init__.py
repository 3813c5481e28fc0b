"""Chapter 2: chains with memory of variable length, and the selection of their context tree."""

from companion.chains.bootstrap import SMCFit, fit_smc, renewal_symbol
from companion.chains.bounds import (
    ConsistencyBound,
    consistency_bound,
    count_bound,
    loss_of_memory,
    martingale_bound,
    memory_coefficients,
    transition_bound,
)
from companion.chains.champion_trees import Champion, Champions, champions
from companion.chains.comparison import Comparison, compare
from companion.chains.counts import Counts, count
from companion.chains.criteria import fit_bic, fit_context, fit_per_child
from companion.chains.cross_validation import CrossValidation, cross_validate
from companion.chains.fits import Fit, PrunedFit, Step
from companion.chains.models import VLMC, minimal_tree
from companion.chains.renewal import Renewal
from companion.chains.trees import Tree, has_suffix_property
from companion.chains.weighting import WeightedFit, fit_ctw

__all__ = [
    "Tree", "has_suffix_property", "minimal_tree", "VLMC", "Renewal",
    "count", "Counts", "fit_context", "fit_bic", "fit_per_child", "fit_ctw",
    "Fit", "PrunedFit", "Step", "WeightedFit", "cross_validate", "CrossValidation",
    "champions", "Champions", "Champion", "fit_smc", "SMCFit", "renewal_symbol",
    "compare", "Comparison",
    "loss_of_memory", "memory_coefficients", "count_bound", "transition_bound",
    "martingale_bound", "consistency_bound", "ConsistencyBound",
]  # fmt: skip
