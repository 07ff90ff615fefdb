"""Draw how likely each token of a generation was, and what the model nearly said."""
