"""The flags of `llc` that steer its own passes, and change nothing that a program could depend on."""

# A star stands for any ending.
_AFTER_AMDGPU = """
assume-dynamic-stack-object-size assume-external-call-stack-size attributor-enable barrier-signal-wait-latency
bypass-slow-div codegenprepare-* dce-in-ra disable-* dpp-combine early-* enable-* expert-scheduling-mode
function-calls hard-clause-length-limit igrouplp-* indirect-* inline-* ir-lower-kernel-arguments kernarg-preload*
large-stride-* late-* limit-wave-threshold load-store-vectorizer long-branch-factor loop-prefetch
lower-module-lds-strategy max-memory-clause membound-threshold memcpy-loop-unroll mfma-* opt-*
prealloc-sgpr-spill-vgprs promote-alloca-* reassign-regs s-branch-bits scalar-ir-passes scalarize-global-loads
sched* sdwa-peephole set-wave-priority* sgpr-hazard-* simplify-libcall snop-padding spill-* stress-function-calls
super-align-lds-globals unroll-* use-aa-in-codegen use-amdgpu-trackers use-divergent-register-indexing
verify-hsa-metadata vgpr-index-mode waitcnt-*
"""
_OTHERS = """
align-* asm-verbose combiner-* disable-block-placement disable-branch-fold disable-cgp* disable-gisel-legality-check
disable-lsr disable-machine-* disable-post-ra disable-postra-* disable-promote-alloca-* disable-tail-*
disable-verify enable-amdgpu-aa enable-ipra enable-misched enable-new-pm enable-no-infs-fp-math
enable-no-nans-fp-math enable-no-signed-zeros-fp-math enable-no-trapping-fp-math enable-post-misched
enable-unsafe-fp-math fast-isel* global-isel* greedy-* join-* machine-sink-* mem-intrinsic-expand-size misched*
new-reg-bank-select pre-RA-sched regalloc relocation-model sgpr-regalloc simplifycfg-* stress-regalloc
structurizecfg-* tail-dup-* verify-coalescing verify-dom-info verify-each verify-misched verify-regalloc
vgpr-regalloc wwm-regalloc
"""
_PATTERNS = [f"amdgpu-{name}" for name in _AFTER_AMDGPU.split()] + _OTHERS.split()
_NAMES = {pattern for pattern in _PATTERNS if not pattern.endswith("*")}
_PREFIXES = tuple(pattern[:-1] for pattern in _PATTERNS if pattern.endswith("*"))


def is_tuning(argument: str) -> bool:
    name = argument.lstrip("-").partition("=")[0]
    return argument.startswith("-") and (name in _NAMES or name.startswith(_PREFIXES))
