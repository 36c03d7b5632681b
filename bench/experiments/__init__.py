"""Studies of held-out quality, each a command of its own."""
