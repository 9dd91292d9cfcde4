# Used from Cython only: see projection.pxd.
