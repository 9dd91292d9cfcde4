# Used from Cython only: see locks.pxd.
