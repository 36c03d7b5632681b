"""One model for each segment."""
