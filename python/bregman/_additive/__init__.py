"""A curve, steps or levels for each variable, and scorecards."""
