"""The ELF relocation types of AMDGPU."""

from typing import Final

R_ABS32_LO: Final = 1
R_ABS32_HI: Final = 2
R_ABS64: Final = 3
R_REL64: Final = 5
R_ABS32: Final = 6
R_GOTPCREL32_LO: Final = 8
R_GOTPCREL32_HI: Final = 9
R_REL32_LO: Final = 10
R_REL32_HI: Final = 11
R_RELATIVE64: Final = 13
