"""What other extensions can use of this one."""

cimport cython

include "scalars.pxd"
include "schema.pxd"
include "bindings.pxd"
include "sameness.pxd"
include "decoding.pxd"
include "expression.pxd"
