# Used from Cython only: see direct.pxd.
