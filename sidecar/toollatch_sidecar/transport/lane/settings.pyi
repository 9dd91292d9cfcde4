# Used only from Cython: see settings.pxd.
