# Used from Cython only: see encode.pxd.
