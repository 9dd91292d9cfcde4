"""Limits, exact amounts, and how much of a limit is used."""
