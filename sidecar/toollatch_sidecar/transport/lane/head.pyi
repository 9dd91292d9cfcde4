# Used only from Cython: see head.pxd.
