"""What other extensions can use of this one."""

include "wire.pxd"
include "decode.pxd"
include "encode.pxd"
