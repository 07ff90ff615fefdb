"""List and search the tokens of a vocabulary."""
