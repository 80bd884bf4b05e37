"""An AMD GPU compiler: LLVM IR in, HSA code objects out.

code = wavec.compile(ir, target="gfx942")
wavec.emulate(code.hsaco, "saxpy", grid=(4, 1, 1), block=(256, 1, 1), args=[x, y, np.float32(2)])
"""

from wavec.errors import Error

__version__ = "0.1.0"
__all__ = ["Code", "Error", "Finding", "KernelInfo", "check", "compile", "compile_many", "emulate", "explain"]

# Each name is imported when it is first used, so that a command loads only its own code.
_HOMES = {
    "Code": "wavec.compiler",
    "Finding": "wavec.checks.findings",
    "KernelInfo": "wavec.compiler",
    "check": "wavec.checks.run",
    "compile": "wavec.compiler",
    "compile_many": "wavec.batch",
    "emulate": "wavec.emu.launch",
    "explain": "wavec.report.run",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wavec.batch import compile_many
    from wavec.checks.findings import Finding
    from wavec.checks.run import check
    from wavec.compiler import Code, KernelInfo, compile
    from wavec.emu.launch import emulate
    from wavec.report.run import explain
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'wavec' has no attribute '{name}'")
        globals()[name] = getattr(__import__(_HOMES[name], fromlist=[name]), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *_HOMES})
