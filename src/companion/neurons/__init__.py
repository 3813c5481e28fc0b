"""Chapter 4: networks of spiking neurons, and the estimation of their interaction graph."""

from companion.neurons.binning import bin_spikes, choose_width, overlap
from companion.neurons.bounds import (
    Constants,
    constants,
    couple,
    false_link_bound,
    martingale_bound,
    missed_link_bound,
    rare_past_bound,
    transition_bound,
)
from companion.neurons.graphs import Comparison, InteractionGraph, estimate_graph
from companion.neurons.networks import GLNetwork, Sigmoid, five_neurons, ten_neurons
from companion.neurons.pasts import LocalPasts, count_pasts
from companion.rasters import as_trials

__all__ = [
    "GLNetwork", "Sigmoid", "five_neurons", "ten_neurons",
    "bin_spikes", "overlap", "choose_width", "as_trials",
    "count_pasts", "LocalPasts", "estimate_graph", "InteractionGraph", "Comparison",
    "martingale_bound", "transition_bound", "rare_past_bound", "false_link_bound",
    "missed_link_bound", "constants", "Constants", "couple",
]  # fmt: skip
