# Used from Cython only: see conversation.pxd.
