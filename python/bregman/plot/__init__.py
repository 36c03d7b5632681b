"""Pictures of fitted models. They need matplotlib: ``pip install "bregman[plot]"``."""

from .additive import shapes
from .calibration import reliability
from .evidence import validation
from .links import link
from .subsets import path, search

__all__ = ["link", "path", "reliability", "search", "shapes", "validation"]
