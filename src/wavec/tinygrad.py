"""wavec as the compiler of tinygrad's AMD device, and a tinygrad device that runs on the emulator.

wavec.tinygrad.install()
wavec.tinygrad.install(emulate="gfx1100")
"""

from wavec.frontends.packages import needs

with needs("tinygrad", "0.14"):
    from wavec.frontends.tinygrad_devices import install
    from wavec.frontends.tinygrad_renderer import WavecCompiler, WavecRenderer

__all__ = ["WavecCompiler", "WavecRenderer", "install"]
