# Used from Cython only: see table.pxd.
