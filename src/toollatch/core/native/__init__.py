"""Buffers, bitsets and open addressing."""
