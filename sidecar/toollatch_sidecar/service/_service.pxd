"""What other extensions can use of this one."""

include "job.pxd"
include "committer.pxd"
include "meters.pxd"
include "service.pxd"
