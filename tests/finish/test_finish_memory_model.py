"""Cache bits and cache operations are compared with llc's; the waits are pinned by example."""

import itertools
import re

import pytest
from finishing import check, lines_of, parse_function, run_passes

from wavec.isa.table import instruction_set
from wavec.target.processors import find_target

MODES = [
    ("gfx700", ""),
    ("gfx900", ""),
    ("gfx90a", ""),
    ("gfx90a", "+tgsplit"),
    ("gfx942", ""),
    ("gfx942", "+tgsplit"),
    ("gfx1030", ""),
    ("gfx1030", "+cumode"),
    ("gfx1100", ""),
    ("gfx1201", ""),
    ("gfx1201", "+cumode"),
]
LOAD = ("flat_load_dword", "v0, v[0:1]")
STORE = ("flat_store_dword", "v[0:1], v2")


def accesses():
    """Each as IR, as an opcode with operands, and as the words of its access."""
    for scope in ("wavefront", "workgroup", "agent", "system"):
        sync = "" if scope == "system" else f'syncscope("{scope}")'
        for order in ("monotonic", "acquire", "seq_cst"):
            yield f"load atomic i32, ptr %p {sync} {order}, align 4", LOAD, f"{order} {scope}"
        for order in ("monotonic", "release"):
            yield f"store atomic i32 %v, ptr %p {sync} {order}, align 4", STORE, f"{order} {scope}"
        for order in ("acquire", "release", "acq_rel"):
            yield f"atomicrmw xchg ptr %p, i32 %v {sync} {order}", ("flat_atomic_swap", STORE[1]), f"{order} {scope}"
            yield f"fence {sync} {order}", ("fence", ""), f"{order} {scope}"
    yield "load volatile i32, ptr %p", LOAD, "volatile"
    yield "store volatile i32 %v, ptr %p", STORE, "volatile"
    yield "store i32 %v, ptr %p, !nontemporal !{i32 1}", STORE, "nontemporal"


def cache_behaviour(lines):
    return [re.sub(r"v\[?\d[\d:\]]*,? ?", "", line).split() for line in lines if re.match("flat|buffer|global", line)]


@pytest.mark.parametrize(("processor", "features"), MODES)
def test_cache_bits_and_operations_equal_llcs(llvm, processor, features):
    cases = list(accesses())
    ir = "".join(f"define void @f{n}(ptr %p, i32 %v) {{\n{case[0]}\nret void\n}}\n" for n, case in enumerate(cases))
    asm = llvm("llc", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-mattr={features}", stdin=ir).decode()
    bodies = re.findall(r"(?ms)^f\d+:(.*?)s_setpc", asm)
    isa = instruction_set(find_target(processor))
    for (text, (name, operands), words), body in itertools.zip_longest(cases, bodies):
        mnemonic = isa.get(name).mnemonic if operands else name
        function = parse_function(processor, f"{mnemonic} {operands} ! {words}", features=features)
        ours = lines_of(run_passes(function, "memory-model waits"))
        assert cache_behaviour(ours) == cache_behaviour(map(str.strip, body.splitlines())), text


@pytest.mark.parametrize(
    ("processor", "text"),
    [
        ("gfx942", "ds_write_b32 v0, v0; global_store_dword v0, v0, s[0:1]; fence ! release workgroup; "
         "{s_waitcnt lgkmcnt(0)}; s_barrier; fence ! acquire workgroup; s_endpgm"),
        ("gfx942", "fence ! seq_cst agent; {buffer_wbl2 sc1}; {s_waitcnt vmcnt(0)}; {buffer_inv sc1}"),
        ("gfx1100", "global_store_b32 v0, v0, s[0:1]; fence ! release workgroup; {s_waitcnt_vscnt null, 0}; s_barrier; "
         "fence ! acquire workgroup; {buffer_gl0_inv}"),
        ("gfx1100", "global_atomic_add_u32 v0, v0, s[0:1] ! acquire agent; {s_waitcnt_vscnt null, 0}; "
         "{buffer_gl1_inv}; {buffer_gl0_inv}"),
        ("gfx900", "global_store_dword v0, v0, s[0:1] ! volatile; {s_waitcnt vmcnt(0)}; s_endpgm"),
    ],
)  # fmt: skip
def test_orderings_wait_only_for_what_is_in_flight(processor, text):
    check(processor, "memory-model waits", text)
