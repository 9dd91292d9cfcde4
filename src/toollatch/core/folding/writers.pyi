# Used from Cython only: see writers.pxd.
