"""The processors, their features, and the choice of a `Target` by name."""

from __future__ import annotations

from typing import Final

from wavec.errors import Error, nearest
from wavec.target.machine import Target

# Feature lists are words separated by spaces. A later "-word" takes an earlier one away.
_GFX6: Final = (
    "fp64 gds gws movrel s-memtime-inst mad-mac-f32-insts trig-reduced-range vmem-write-vgpr-in-order cube-insts "
    "lerp-inst sad-insts cvt-pknorm-vop2-insts ds-src2-insts atomic-fmin-fmax-global-f32 atomic-fmin-fmax-global-f64 "
    "addressablelocalmemorysize32768 unaligned-access-mode trap-handler "
)
_GFX7: Final = _GFX6 + (
    "-addressablelocalmemorysize32768 addressablelocalmemorysize65536 ci-insts gfx7-gfx8-gfx9-insts qsad-insts "
    "flat-address-space flat-for-global unaligned-buffer-access atomic-fmin-fmax-flat-f32 atomic-fmin-fmax-flat-f64 "
)
_GFX8: Final = _GFX7 + (
    "-atomic-fmin-fmax-flat-f32 -atomic-fmin-fmax-flat-f64 -atomic-fmin-fmax-global-f32 -atomic-fmin-fmax-global-f64 "
    "gfx8-insts gcn3-encoding 16-bit-insts dpp sdwa sdwa-mav sdwa-out-mods-vopc fast-denormal-f32 int-clamp-insts "
    "inv-2pi-inline-imm s-memrealtime scalar-stores vgpr-index-mode "
)
_GFX9: Final = _GFX8 + (
    "-movrel -sdwa-mav -sdwa-out-mods-vopc -trig-reduced-range gfx9-insts vop3p add-no-carry-insts aperture-regs "
    "cvt-norm-insts cvt-pknorm-vop3-insts fast-fmaf flat-global-insts flat-inst-offsets flat-scratch-insts "
    "negative-scratch-offset-bug scalar-atomics scalar-flat-scratch-insts sdwa-omod sdwa-scalar sdwa-sdst "
    "unaligned-ds-access unaligned-scratch-access vmem-to-lds-load-insts xnack-support "
)
_GFX906: Final = _GFX9 + (
    "fma-mix-insts dl-insts dot1-insts dot2-insts dot7-insts dot10-insts half-rate-64-ops sramecc-support "
)
_CDNA: Final = _GFX906 + (
    "mai-insts dot3-insts dot4-insts dot5-insts dot6-insts pk-fmac-f16-inst atomic-fadd-no-rtn-insts "
)
_GFX90A: Final = _CDNA + (
    "-gds -ds-src2-insts -half-rate-64-ops gfx90a-insts full-rate-64-ops fmacf64-inst dpp-64bit packed-fp32-ops "
    "packed-tid kernarg-preload vgpr-align2 back-off-barrier atomic-fadd-rtn-insts flat-buffer-global-fadd-f64-inst "
    "atomic-buffer-global-pk-add-f16-insts atomic-fmin-fmax-flat-f64 atomic-fmin-fmax-global-f64 "
)
_GFX94: Final = _GFX90A + (
    "-mad-mac-f32-insts gfx940-insts architected-flat-scratch enable-flat-scratch lshl-add-u64-inst "
    "agent-scope-fine-grained-remote-memory-atomics atomic-ds-pk-add-16-insts atomic-flat-pk-add-16-insts "
    "atomic-global-pk-add-bf16-inst flat-atomic-fadd-f32-inst memory-atomic-fadd-f32-denormal-support "
)
_GFX950: Final = _GFX94 + (
    "-addressablelocalmemorysize65536 addressablelocalmemorysize163840 gfx950-insts fp8-insts fp8-conversion-insts "
    "ashr-pk-insts atomic-buffer-pk-add-bf16-inst bf16-cvt-insts bitop3-insts cvt-pk-f16-f32-inst dot12-insts "
    "dot13-insts bf8-cvt-scale-insts fp8-cvt-scale-insts fp4-cvt-scale-insts fp6bf6-cvt-scale-insts "
    "f16bf16-to-fp6bf6-cvt-scale-insts f32-to-f16bf16-cvt-sr-insts minimum3-maximum3-f32 minimum3-maximum3-pkf16 "
    "permlane16-swap permlane32-swap prng-inst "
)
_GFX10: Final = _GFX9 + (
    "-gcn3-encoding -gfx7-gfx8-gfx9-insts -negative-scratch-offset-bug -vgpr-index-mode gfx10-insts movrel dpp8 "
    "vop3-literal vscnt no-data-dep-hazard no-sdst-cmpx back-off-barrier dl-insts fma-mix-insts pk-fmac-f16-inst "
    "max-hard-clause-length-63 atomic-fmin-fmax-flat-f32 atomic-fmin-fmax-flat-f64 atomic-fmin-fmax-global-f32 "
    "atomic-fmin-fmax-global-f64 "
)
_GFX101: Final = _GFX10 + (
    "get-wave-id-inst flat-segment-offset-bug inst-fwd-prefetch-bug lds-branch-vmem-war-hazard lds-misaligned-bug "
    "negative-unaligned-scratch-offset-bug offset-3f-bug smem-to-vector-write-hazard vcmpx-exec-war-hazard "
    "vcmpx-permlane-hazard vmem-to-scalar-write-hazard "
)
_RDNA_DOTS: Final = "dot1-insts dot2-insts dot5-insts dot6-insts dot7-insts dot10-insts "
_GFX103: Final = (
    _GFX10
    + _RDNA_DOTS
    + "-ds-src2-insts -mad-mac-f32-insts -scalar-atomics -scalar-flat-scratch-insts -scalar-stores -xnack-support "
    "gfx10-3-insts gfx10_a-encoding gfx10_b-encoding shader-cycles-register "
)
_GFX11: Final = _GFX103 + (
    "-atomic-fmin-fmax-flat-f64 -atomic-fmin-fmax-global-f64 -dot1-insts -dot2-insts -dot6-insts -s-memrealtime "
    "-s-memtime-inst -sdwa -sdwa-omod -sdwa-scalar -sdwa-sdst -vmem-to-lds-load-insts -max-hard-clause-length-63 "
    "gfx11-insts architected-flat-scratch enable-flat-scratch packed-tid vopd true16 real-true16 d16-write-vgpr32 "
    "dot8-insts dot9-insts dot12-insts atomic-fadd-no-rtn-insts atomic-fadd-rtn-insts flat-atomic-fadd-f32-inst "
    "memory-atomic-fadd-f32-denormal-support max-hard-clause-length-32 vcmpx-permlane-hazard "
)
_GFX110: Final = _GFX11 + "mad-intra-fwd-bug priv-enabled-trap2-nop-bug valu-trans-use-hazard "
_GFX115: Final = _GFX11 + "dpp-src1-sgpr salu-float "
_GFX12: Final = _GFX115 + (
    "-dot5-insts -gds -gws -real-true16 -shader-cycles-register -vmem-write-vgpr-in-order gfx12-insts "
    "allocate1_5xvgprs architected-sgprs agent-scope-fine-grained-remote-memory-atomics atomic-ds-pk-add-16-insts "
    "atomic-buffer-global-pk-add-f16-insts atomic-buffer-pk-add-bf16-inst atomic-flat-pk-add-16-insts "
    "atomic-global-pk-add-bf16-inst dot11-insts fp8-conversion-insts ieee-minimum-maximum-insts "
    "minimum3-maximum3-f16 minimum3-maximum3-f32 pseudo-scalar-trans restricted-soffset scalar-dwordx3-loads "
    "shader-cycles-hi-lo-registers waits-before-system-scope-stores "
)

# Name: generation, number in the ELF header, features of the family, features of its own.
PROCESSORS: Final[dict[str, tuple[int, int, str, str]]] = {
    "gfx600": (6, 0x20, _GFX6, "fast-fmaf half-rate-64-ops"),
    "gfx601": (6, 0x21, _GFX6, ""),
    "gfx602": (6, 0x3A, _GFX6, ""),
    "gfx700": (7, 0x22, _GFX7, ""),
    "gfx701": (7, 0x23, _GFX7, "fast-fmaf half-rate-64-ops"),
    "gfx702": (7, 0x24, _GFX7, "fast-fmaf ldsbankcount16"),
    "gfx703": (7, 0x25, _GFX7, "ldsbankcount16"),
    "gfx704": (7, 0x26, _GFX7, ""),
    "gfx705": (7, 0x3B, _GFX7, "ldsbankcount16"),
    "gfx801": (8, 0x28, _GFX8, "unpacked-d16-vmem fast-fmaf half-rate-64-ops xnack-support"),
    "gfx802": (8, 0x29, _GFX8, "unpacked-d16-vmem sgpr-init-bug"),
    "gfx803": (8, 0x2A, _GFX8, "unpacked-d16-vmem"),
    "gfx805": (8, 0x3C, _GFX8, "unpacked-d16-vmem sgpr-init-bug"),
    "gfx810": (8, 0x2B, _GFX8, "ldsbankcount16 xnack-support"),
    "gfx900": (9, 0x2C, _GFX9, "mad-mix-insts"),
    "gfx902": (9, 0x2D, _GFX9, "mad-mix-insts"),
    "gfx904": (9, 0x2E, _GFX9, "fma-mix-insts"),
    "gfx906": (9, 0x2F, _GFX906, ""),
    "gfx908": (9, 0x30, _CDNA, "atomic-buffer-global-pk-add-f16-no-rtn-insts mfma-inline-literal-bug"),
    "gfx909": (9, 0x31, _GFX9, "mad-mix-insts"),
    "gfx90a": (9, 0x3F, _GFX90A, ""),
    "gfx90c": (9, 0x32, _GFX9, "mad-mix-insts"),
    "gfx942": (9, 0x4C, _GFX94, "fp8-insts fp8-conversion-insts xf32-insts cvt-fp8-vop1-bug"),
    "gfx950": (9, 0x4F, _GFX950, ""),
    "gfx1010": (10, 0x33, _GFX101, ""),
    "gfx1011": (10, 0x34, _GFX101, _RDNA_DOTS),
    "gfx1012": (10, 0x35, _GFX101, _RDNA_DOTS),
    "gfx1013": (10, 0x42, _GFX101, "gfx10_a-encoding"),
    "gfx1030": (10, 0x36, _GFX103, ""),
    "gfx1031": (10, 0x37, _GFX103, ""),
    "gfx1032": (10, 0x38, _GFX103, ""),
    "gfx1033": (10, 0x39, _GFX103, ""),
    "gfx1034": (10, 0x3E, _GFX103, ""),
    "gfx1035": (10, 0x3D, _GFX103, ""),
    "gfx1036": (10, 0x45, _GFX103, ""),
    "gfx1100": (11, 0x41, _GFX110, "allocate1_5xvgprs user-sgpr-init16-bug"),
    "gfx1101": (11, 0x46, _GFX110, "allocate1_5xvgprs"),
    "gfx1102": (11, 0x47, _GFX110, "user-sgpr-init16-bug"),
    "gfx1103": (11, 0x44, _GFX110, ""),
    "gfx1150": (11, 0x43, _GFX115, ""),
    "gfx1151": (11, 0x4A, _GFX115, "allocate1_5xvgprs"),
    "gfx1152": (11, 0x55, _GFX115, ""),
    "gfx1153": (11, 0x58, _GFX115, ""),
    "gfx1200": (12, 0x48, _GFX12, ""),
    "gfx1201": (12, 0x4E, _GFX12, ""),
    "gfx9-generic": (9, 0x51, _GFX9, "requires-cov6"),
    "gfx9-4-generic": (9, 0x5F, _GFX94, "requires-cov6"),
    "gfx10-1-generic": (10, 0x52, _GFX101, "requires-cov6"),
    "gfx10-3-generic": (10, 0x53, _GFX103, "requires-cov6"),
    "gfx11-generic": (11, 0x54, _GFX110, "requires-cov6 user-sgpr-init16-bug"),
    "gfx12-generic": (12, 0x59, _GFX12, "requires-cov6"),
}

ALIASES: Final = {
    "generic": "gfx600",
    "tahiti": "gfx600",
    "pitcairn": "gfx601",
    "verde": "gfx601",
    "hainan": "gfx602",
    "oland": "gfx602",
    "generic-hsa": "gfx700",
    "kaveri": "gfx700",
    "hawaii": "gfx701",
    "kabini": "gfx703",
    "mullins": "gfx703",
    "bonaire": "gfx704",
    "carrizo": "gfx801",
    "iceland": "gfx802",
    "tonga": "gfx802",
    "fiji": "gfx803",
    "polaris10": "gfx803",
    "polaris11": "gfx803",
    "tongapro": "gfx805",
    "stoney": "gfx810",
}

# Features that the user chooses, each with the hardware feature that it needs.
MODES: Final = {
    "cumode": "gfx10-insts",
    "tgsplit": "gfx90a-insts",
    "xnack": "xnack-support",
    "sramecc": "sramecc-support",
    "enable-flat-scratch": "flat-scratch-insts",
    "real-true16": "true16",
    "flat-for-global": "flat-address-space",
    "unaligned-access-mode": "",
    "trap-handler": "",
    "precise-memory": "",
}

# Features that only steer LLVM's own passes. They are accepted and change nothing.
_TUNING: Final = (
    "DumpCode dumpcode enable-ds128 enable-prt-strict-null load-store-opt max-private-element-size-4 "
    "max-private-element-size-8 max-private-element-size-16 promote-alloca si-scheduler unsafe-ds-offset-folding "
    "auto-waitcnt-before-barrier relaxed-buffer-oob-mode"
)

# The settings of a target id, each with its place in the ELF flags. There, 1 is any, 2 off and 3 on.
_ID_SETTINGS: Final = [("sramecc", 10), ("xnack", 8)]
_GENERIC_VERSION: Final = 1 << 24

_targets: Final[dict[tuple[str, int | None, str], Target]] = {}


def find_target(name: str, wave: int | None = None, features: str = "") -> Target:
    """The target for a processor or target id. `features` is a list such as "+cumode,-xnack"; the last word wins."""
    key = (name, wave, features)
    found = _targets.get(key)
    if found is None:
        found = _targets.setdefault(key, _make_target(name, wave, features))
    return found


def target_for_elf_flags(flags: int, wave: int | None = None, features: str = "") -> Target:
    """The target that a code object's header names."""
    for name, row in PROCESSORS.items():
        if row[1] == flags & 0xFF:
            for setting, shift in _ID_SETTINGS:
                if flags >> shift & 2:
                    name += f":{setting}{'+' if flags >> shift & 1 else '-'}"
            return find_target(name, wave, features)
    raise Error(f"the code object is for processor number {flags & 0xFF:#x}, which wavec does not support")


def processor_features(name: str) -> set[str]:
    row = PROCESSORS[name]
    features: set[str] = set()
    for word in (row[2] + row[3]).split():
        if word[0] == "-":
            features.remove(word[1:])
        else:
            features.add(word)
    return features


def parse_features(text: str) -> dict[str, bool]:
    """Whether each feature of a list such as "+cumode,-xnack" is on."""
    switches: dict[str, bool] = {}
    for item in text.split(","):
        word = item.strip()
        if word:
            feature = word.lstrip("+-")
            switches.pop(feature, None)
            switches[feature] = word[0] != "-"
    return switches


def stated_wave(switches: dict[str, bool]) -> int | None:
    """The wave size that a feature list switches on last."""
    wave: int | None = None
    for feature, on in switches.items():
        if on and feature in ("wavefrontsize32", "wavefrontsize64"):
            wave = int(feature[-2:])
    return wave


def _processor_name(name: str) -> str:
    name = ALIASES.get(name, name)
    if name.startswith("gfx125"):
        raise Error(f"{name} is not supported; `wavec targets` lists the processors that are")
    if name not in PROCESSORS:
        hint = nearest(name, [*PROCESSORS, *ALIASES])
        raise Error(f"unknown processor '{name}'; {hint}, and `wavec targets` lists all")
    return name


def _settle_wave(name: str, generation: int, wave: int | None, switches: dict[str, bool]) -> int:
    stated = stated_wave(switches)
    if wave is not None and stated is not None and wave != stated:
        raise Error(f"wave size {wave} contradicts the feature +wavefrontsize{stated}; give only one of them")
    if wave is None:
        wave = stated or (32 if generation >= 10 and switches.get("wavefrontsize32", True) else 64)
    if wave != 32 and wave != 64:
        raise Error(f"the wave size must be 32 or 64, not {wave}")
    if wave == 32 and generation < 10:
        raise Error(f"{name} has no wave32; use wave size 64, or gfx1010 or later")
    return wave


def _switch(name: str, features: set[str], feature: str, on: bool) -> None:
    if feature in _TUNING.split() or feature in ("wavefrontsize16", "wavefrontsize32", "wavefrontsize64"):
        return
    if feature not in features and feature not in MODES:
        known = sorted({*MODES, *(word for row in PROCESSORS for word in processor_features(row))})
        if feature not in known:
            raise Error(f"unknown feature '{feature}'; {nearest(feature, known)}")
    needed = MODES.get(feature, feature)
    if not on:
        features.discard(feature)
    elif not needed or needed in features:
        features.add(feature)
    elif feature != "cumode":  # older processors have no other mode
        raise Error(f"{name} does not have the feature '{feature}'; leave it out or choose another processor")


def _make_target(target_id: str, wave: int | None, feature_list: str) -> Target:
    parts = target_id.split(":")
    name = _processor_name(parts[0])
    generation, number, _, _ = PROCESSORS[name]
    switches = parse_features(feature_list)
    for part in parts[1:]:
        if part not in ("xnack+", "xnack-", "sramecc+", "sramecc-"):
            raise Error(f"bad setting '{part}' in the target '{target_id}'; use xnack+, xnack-, sramecc+ or sramecc-")
        switches[part[:-1]] = part[-1] == "+"

    features = processor_features(name)
    full_id = name
    flags = number | (_GENERIC_VERSION if "requires-cov6" in features else 0)
    for setting, shift in _ID_SETTINGS:
        if MODES[setting] in features:
            features.add(setting)
            if setting in switches:
                full_id += f":{setting}{'+' if switches[setting] else '-'}"
                flags |= (3 if switches[setting] else 2) << shift
            else:
                flags |= 1 << shift
    for feature, on in switches.items():
        _switch(name, features, feature, on)
    if "architected-flat-scratch" in features:
        features.add("enable-flat-scratch")
    wave = _settle_wave(name, generation, wave, switches)
    features.add(f"wavefrontsize{wave}")
    target = Target(name, generation, wave, frozenset(features))
    target.id = full_id
    target.elf_flags = flags
    return target
