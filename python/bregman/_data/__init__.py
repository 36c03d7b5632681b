"""Reading tables, labels and keys, and encoding them as terms."""
