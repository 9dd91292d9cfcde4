# Used from Cython only: see timeline.pxd.
