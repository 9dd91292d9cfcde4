# Used from Cython only: see scanning.pxd.
