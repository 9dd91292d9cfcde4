# Used from Cython only: see round.pxd.
