# Used from Cython only: see counts.pxd.
