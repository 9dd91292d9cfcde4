# Used only from Cython: see session.pxd.
