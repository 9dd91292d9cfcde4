# Used from Cython only: see visibility.pxd.
