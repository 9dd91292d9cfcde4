# Used from Cython only: see plain.pxd.
