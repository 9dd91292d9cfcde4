# Used from Cython only: see decode.pxd.
