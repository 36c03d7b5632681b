"""Models that are a link of a linear score."""
