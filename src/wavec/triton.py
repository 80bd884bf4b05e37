"""wavec as Triton's AMD back end, and Triton kernels on the emulator.

wavec.triton.install()
wavec.triton.emulate(kernel, target="gfx942")[grid](x, y, n, BLOCK=256)
"""

from wavec.frontends.packages import needs

with needs("triton", "3.9"):
    from wavec.frontends.triton_arguments import as_tensor
    from wavec.frontends.triton_explain import explain
    from wavec.frontends.triton_launch import Launch, emulate
    from wavec.frontends.triton_stages import install, uninstall

__all__ = ["Launch", "as_tensor", "emulate", "explain", "install", "uninstall"]
