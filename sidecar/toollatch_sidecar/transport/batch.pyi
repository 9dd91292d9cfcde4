# Used from Cython only: see batch.pxd.
