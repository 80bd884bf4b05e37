"""The attributor and the call graph on seeded random modules."""

import random

import pytest

from wavec.analysis import inputs
from wavec.analysis.callgraph import CallGraph
from wavec.analysis.implicit_inputs import denied_inputs, infer_inputs
from wavec.cli.opt import main
from wavec.ir.reader import read_module
from wavec.target.processors import find_target

READERS = {
    "call i32 @llvm.amdgcn.workitem.id.y()": inputs.WORKITEM_ID_Y,
    "call i32 @llvm.amdgcn.workgroup.id.z()": inputs.WORKGROUP_ID_Z,
    "call i64 @llvm.amdgcn.dispatch.id()": inputs.DISPATCH_ID,
    "call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()": inputs.DISPATCH_PTR,
}
POINTERS = ["%p", *(f"addrspacecast (ptr addrspace({space}) @g{space} to ptr)" for space in (1, 3))]
GLOBALS = "@g1 = addrspace(1) global i32 0\n@g3 = addrspace(3) global i32 poison\n"


def random_attributes(rng):
    low = rng.randint(1, 8)
    choices = [
        f'"amdgpu-waves-per-eu"="{low},{rng.randint(low, 8)}"',
        f'"amdgpu-flat-work-group-size"="{low},{64 * rng.randint(1, 16)}"',
        f'"amdgpu-max-num-workgroups"="{low},{rng.randint(1, 9)},1"',
        '"uniform-work-group-size"="true"',
    ]
    return " ".join(choice for choice in choices if rng.random() < 0.7)


def random_module(seed, indirect):
    """The text, each function's callees, and the inputs that each reads itself. The first three are kernels."""
    rng = random.Random(seed)
    count = rng.randint(5, 14)
    text, callees, reads = GLOBALS, [], []
    for index in range(count):
        readers = rng.sample(sorted(READERS), rng.choice([0, 0, 1, 2]))
        called = [rng.randrange(3, count) for _ in range(rng.randint(0, 3))]
        body = [*readers, *(f"call void @f{callee}(ptr {rng.choice(POINTERS)}, i1 %c)" for callee in called)]
        if indirect:
            choice = f"%f = select i1 %c, ptr @f{rng.randrange(3, count)}, ptr @f{rng.randrange(3, count)}"
            extras = ["store i32 0, ptr %p", 'call void asm "", "a"(i64 0)', f"{choice}\ncall void %f(ptr %p, i1 %c)"]
            body += [line for line in [*extras, "call void %p(ptr %p, i1 %c)"] if rng.random() < 0.2]
        head = "amdgpu_kernel" if index < 3 else rng.choice(["internal", "internal", ""])
        attributes = random_attributes(rng) if index < 3 or rng.random() < 0.2 else ""
        text += "\n".join([f"define {head} void @f{index}(ptr %p, i1 %c) {attributes} {{", *body, "ret void\n}\n"])
        callees.append(called)
        reads.append(sum(READERS[reader] for reader in readers))
    return text, callees, reads


def reachable(callees, start):
    found = [start]
    for caller in found:
        found += [callee for callee in set(callees[caller]) if callee not in found]
    return set(found)


def attribute(tmp_path, text, parameters="", processor="gfx90a"):
    path = tmp_path / "module.ll"
    path.write_text(text)
    flags = [
        "-verify-each",
        "-mtriple=amdgcn-amd-amdhsa",
        f"-mcpu={processor}",
        f"-passes=amdgpu-attributor<{parameters}>",
    ]
    assert main([*flags, str(path), "-o", str(path)]) == 0
    return path.read_text()


@pytest.mark.parametrize("parameters", ["", "closed-world", "reset-waves-per-eu"])
@pytest.mark.parametrize("processor", ["gfx803", "gfx90a"])
def test_a_second_run_changes_nothing(tmp_path, parameters, processor):
    for seed in range(30):
        once = attribute(tmp_path, random_module(seed, indirect=True)[0], parameters, processor)
        assert attribute(tmp_path, once, parameters, processor) == once, seed


def test_inputs_are_those_of_the_reachable_functions(tmp_path):
    tracked = sum(READERS.values())
    for seed in range(30):
        text, callees, reads = random_module(seed, indirect=False)
        module = read_module(text.encode())
        needed = infer_inputs(module, find_target("gfx942"), 5)
        attributed = read_module(attribute(tmp_path, text).encode())
        for index in range(len(reads)):
            expected = 0
            for other in reachable(callees, index):
                expected |= reads[other]
            assert needed[module.functions[index]] == expected
            assert tracked & ~denied_inputs(attributed.functions[index]) == expected


def test_components_are_the_cycles_with_callees_first():
    for seed in range(60):
        text, callees, _ = random_module(seed, indirect=False)
        components = CallGraph(read_module(text.encode())).components()
        place = {function.name: index for index, component in enumerate(components) for function in component}
        for caller in range(len(callees)):
            for callee in reachable(callees, caller):
                assert place[f"f{callee}"] <= place[f"f{caller}"]
                assert (place[f"f{callee}"] == place[f"f{caller}"]) == (caller in reachable(callees, callee))


def test_a_chain_deeper_than_the_recursion_limit(tmp_path):
    links = [f"define internal void @f{i}() {{\ncall void @f{i + 1}()\nret void\n}}\n" for i in range(1500)]
    last = "define internal void @f1500() {\ncall i64 @llvm.amdgcn.dispatch.id()\nret void\n}\n"
    assert "amdgpu-no-dispatch-id" not in attribute(tmp_path, "".join(links) + last)


def test_the_compiler_trusts_only_declarations():
    module = read_module(b"""
        define void @lies() "amdgpu-no-workitem-id-x" {
          call i32 @llvm.amdgcn.workitem.id.x()
          ret void
        }
        define void @calls_out() {
          call void @outside()
          ret void
        }
        define void @calls_unknown(ptr %f) {
          call void %f()
          ret void
        }
        declare void @outside() "amdgpu-no-heap-ptr"
    """)
    needed = infer_inputs(module, find_target("gfx942"), 5)
    expected = [inputs.WORKITEM_ID_X, inputs.ALL_INPUTS & ~inputs.HEAP_PTR, inputs.ALL_INPUTS]
    assert [needed[function] for function in module.functions[:3]] == expected
