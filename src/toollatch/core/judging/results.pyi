# Used from Cython only: see results.pxd.
