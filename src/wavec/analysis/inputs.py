"""The implicit inputs that a function can need, as bits."""

from typing import Final

DISPATCH_PTR: Final = 1 << 0
QUEUE_PTR: Final = 1 << 1
IMPLICITARG_PTR: Final = 1 << 2
DISPATCH_ID: Final = 1 << 3
WORKGROUP_ID_X: Final = 1 << 4
WORKGROUP_ID_Y: Final = 1 << 5
WORKGROUP_ID_Z: Final = 1 << 6
WORKITEM_ID_X: Final = 1 << 7
WORKITEM_ID_Y: Final = 1 << 8
WORKITEM_ID_Z: Final = 1 << 9
LDS_KERNEL_ID: Final = 1 << 10
FLAT_SCRATCH_INIT: Final = 1 << 11
HOSTCALL_PTR: Final = 1 << 12
HEAP_PTR: Final = 1 << 13
MULTIGRID_SYNC_ARG: Final = 1 << 14
DEFAULT_QUEUE: Final = 1 << 15
COMPLETION_ACTION: Final = 1 << 16
CLUSTER_ID_X: Final = 1 << 17
CLUSTER_ID_Y: Final = 1 << 18
CLUSTER_ID_Z: Final = 1 << 19
ALL_INPUTS: Final = (1 << 20) - 1
