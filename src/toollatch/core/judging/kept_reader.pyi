# Used from Cython only: see kept_reader.pxd.
