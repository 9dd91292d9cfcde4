# Used from Cython only: see directory.pxd.
