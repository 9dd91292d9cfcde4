# Used from Cython only: see attempt.pxd.
