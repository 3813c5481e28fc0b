"""Synaptic connectivity from spike times. This goes beyond the textbook."""

from companion.spacetime.connectivity.estimator import infer_connectivity
from companion.spacetime.connectivity.links import Connectivity

__all__ = ["infer_connectivity", "Connectivity"]
