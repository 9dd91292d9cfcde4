"""What other extensions can use of this one."""

include "expression.pxd"
