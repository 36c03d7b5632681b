"""Links and losses: what y means, and how scores become predictions."""
