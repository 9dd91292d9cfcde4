"""What other extensions can use of this one."""

include "direct.pxd"
include "expression.pxd"
