# Used from Cython only: see fold.pxd.
