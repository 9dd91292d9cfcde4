# Used from Cython only: see admission.pxd.
