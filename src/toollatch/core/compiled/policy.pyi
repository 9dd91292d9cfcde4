# Used from Cython only: see policy.pxd.
