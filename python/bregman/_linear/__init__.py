"""Ridge-penalised linear models."""
