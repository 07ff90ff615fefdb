"""A report's rows as tables and charts."""
