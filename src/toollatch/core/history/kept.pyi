# Used from Cython only: see kept.pxd.
