# Used from Cython only: see index.pxd.
