"""Which tokens cover which characters."""
