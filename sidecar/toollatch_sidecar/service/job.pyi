# Used from Cython only: see committer.pxd.
