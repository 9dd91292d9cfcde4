# Used from Cython only: see wire.pxd.
