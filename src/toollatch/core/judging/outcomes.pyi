# Used from Cython only: see outcomes.pxd.
