"""Short programs that compute %r from a thread's own %x, %y and %z."""

import numpy as np
from operations import run

THREADS = 128
X, Y, Z = np.random.default_rng(0).integers(0, 2**32, (3, THREADS), np.uint32)
SCALAR = 0x12345
ACTIVE = X % 3 != 0


def results(machine, body, partly=False, type="i32", rest="", attributes=""):
    """%thread and the uniform %s are known too. If `partly`, only the ACTIVE threads run the body."""
    loads = "".join(
        f"%{name}.at = getelementptr i32, ptr addrspace(1) %{name}.all, i32 %thread\n"
        f"%{name} = load i32, ptr addrspace(1) %{name}.at\n"
        for name in "xyz"
    )
    ir = f"""{rest}
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %x.all, ptr addrspace(1) %y.all,
                             ptr addrspace(1) %z.all, i32 %s) {attributes} {{
%thread = call i32 @llvm.amdgcn.workitem.id.x()
{loads}
%third = urem i32 %x, 3
%runs = icmp ne i32 %third, {0 if partly else 3}
br i1 %runs, label %body, label %end
body:
{body}
%to = getelementptr {type}, ptr addrspace(1) %out, i32 %thread
store {type} %r, ptr addrspace(1) %to
br label %end
end:
ret void
}}"""
    out = np.zeros(THREADS, {"i32": np.uint32, "i64": np.uint64, "float": np.float32, "double": np.float64}[type])
    run(ir, machine, [out, X, Y, Z, np.uint32(SCALAR)], block=THREADS)
    return out


def assert_results(machine, body, wanted, partly=False, **details):
    out = results(machine, body, partly, **details)
    np.testing.assert_array_equal(out, np.where(ACTIVE | (not partly), wanted, 0).astype(out.dtype))
