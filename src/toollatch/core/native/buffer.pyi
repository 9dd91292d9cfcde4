# Used from Cython only: see buffer.pxd.
