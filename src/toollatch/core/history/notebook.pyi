# Used from Cython only: see notebook.pxd.
