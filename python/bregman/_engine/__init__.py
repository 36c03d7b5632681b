"""The way to the compiled core and back."""
