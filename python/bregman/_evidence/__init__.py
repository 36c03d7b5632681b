"""How far a fitted model can be trusted: intervals, and a bootstrap of the whole fit."""
