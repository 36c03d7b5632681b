"""The best k variables, with a certificate."""
