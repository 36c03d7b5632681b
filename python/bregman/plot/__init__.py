"""Pictures of fitted models. They need matplotlib: ``pip install "bregman[plot]"``."""

from .calibration import reliability
from .links import link
from .subsets import path, search

__all__ = ["link", "path", "reliability", "search"]
