# Used from Cython only: see cache.pxd.
