"""Models side by side, as tables and as a report."""
