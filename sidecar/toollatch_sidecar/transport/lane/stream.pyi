# Used only from Cython: see call.pxd.
