# Used from Cython only: see approvals.pxd.
