# Used from Cython only: see own_counts.pxd.
