"""Edge lists, and random walks on their graphs."""
