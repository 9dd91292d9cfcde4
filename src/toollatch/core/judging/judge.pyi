# Used from Cython only: see judge.pxd.
