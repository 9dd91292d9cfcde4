# Used from Cython only: see storage.pxd.
