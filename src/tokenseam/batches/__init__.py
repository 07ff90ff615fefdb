"""Draw what a training batch trains on, and find its mistakes."""
