# Used from Cython only: see keeping.pxd.
