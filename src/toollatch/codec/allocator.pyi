# Used from Cython only: see allocator.pxd.
