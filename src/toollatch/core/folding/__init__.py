"""A history read under some rules, so that a decision need not read it again."""
