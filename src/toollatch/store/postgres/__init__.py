"""A shared store in PostgreSQL: the one that can fail over without loss."""
