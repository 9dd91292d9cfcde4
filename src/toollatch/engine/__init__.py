"""Runs requests on conversations: in memory, or in rounds in front of a store."""
