"""What rules know of values: arguments as their schema converts them, and expressions."""
