"""What `wavec.explain` states, against the code object and against kernels whose pressure is known."""

import json
import re

import pytest
from report_kernels import ATOMICS, CALLS, SCALARS, SPILLING, line_of, sums, with_debug_information

import wavec
from wavec.objfile.loader import load_code_object

LDS_KERNEL = """
@tile = addrspace(3) global [{} x i8] poison
define amdgpu_kernel void @k() {} {{
  store volatile i8 0, ptr addrspace(3) @tile
  ret void
}}
"""


def explain(ir, target, **keywords):
    return wavec.explain(ir, target, advise=False, **keywords).kernels[-1]


def binding(kernel):
    return {limit.resource: limit for limit in kernel.limits if limit.is_binding}


@pytest.mark.parametrize("target", ["gfx700", "gfx908", "gfx942", "gfx1201"])
@pytest.mark.parametrize("ir", [sums(272, ""), SCALARS, CALLS, ATOMICS], ids=["vectors", "scalars", "calls", "atomics"])
def test_figures_are_those_of_the_code_object(ir, target):
    code = wavec.compile(ir, target)
    kernel = explain(ir, target)
    metadata = load_code_object(code.hsaco).kernels[kernel.name].metadata
    keys = {
        "vgprs": ".vgpr_count",
        "agprs": ".agpr_count",
        "sgprs": ".sgpr_count",
        "lds": ".group_segment_fixed_size",
        "scratch": ".private_segment_fixed_size",
        "vgpr_spills": ".vgpr_spill_count",
        "sgpr_spills": ".sgpr_spill_count",
    }
    for usage in kernel.usage, explain(code.hsaco, None).usage:
        assert {name: getattr(usage, name) for name in keys} == {n: metadata.get(key, 0) for n, key in keys.items()}
        assert usage.occupancy == code.kernels[kernel.name].occupancy
    listed = sum(store.registers for spill in kernel.spills if spill.home != "AGPRs" for store in spill.stores)
    assert listed == kernel.usage.spills


def test_the_limit_and_the_values_behind_the_spills_are_named():
    kernel = explain(SPILLING, "gfx1100")
    assert kernel.budget.vgprs == 96 and "amdgpu-waves-per-eu" in kernel.budget.cause
    peak = kernel.peaks[0]
    assert peak.loop_depth == 1 and peak.registers == sum(group.registers for group in peak.groups)
    carried = [value for group in peak.groups if group.role.startswith("carried") for value in group.values]
    assert sum(value.registers for value in carried if value.place.name in ("%sums", "%added")) == 128
    worst = max(kernel.spills, key=lambda spill: sum(store.registers for store in spill.stores))
    assert worst.value.ir_line in (line_of(SPILLING, "%sums = "), line_of(SPILLING, "%added = "))
    assert worst.home == "scratch" and max(reload.loop_depth for reload in worst.reloads) == 1
    (loop,) = kernel.loops
    assert loop.mix["spill"] > 0 and sum(loop.waits.values()) == loop.mix["wait"] > 0


def test_values_that_a_loop_does_not_read_are_called_idle():
    ir = SPILLING.replace(
        "  br label %loop", "  %kept = load volatile <8 x i32>, ptr addrspace(1) %out\n  br label %loop"
    )
    ir = ir.replace("  ret void", "  store volatile <8 x i32> %kept, ptr addrspace(1) %rows\n  ret void")
    (peak,) = (peak for peak in explain(ir, "gfx1100").peaks if peak.loop_depth)
    (group,) = (group for group in peak.groups if group.values[0].place.name == "%kept")
    assert (group.registers, group.role) == (8, "idle until the loop ends")


def test_an_accumulator_is_carried_between_its_products_too():
    product = "call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> {0}, <16 x half> {0}, <8 x float> {1})"
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {{
    entry:
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %sum = phi <8 x float> [zeroinitializer, %entry], [%whole, %loop]
      %a = load volatile <16 x half>, ptr addrspace(1) %p
      %half = {product.format("%a", "%sum")}
      call void @llvm.amdgcn.sched.barrier(i32 0)
      %wide = load volatile <64 x half>, ptr addrspace(1) %p
      store volatile <64 x half> %wide, ptr addrspace(1) %p
      call void @llvm.amdgcn.sched.barrier(i32 0)
      %whole = {product.format("%a", "%half")}
      %next = add i32 %i, 1
      %more = icmp slt i32 %next, %n
      br i1 %more, label %loop, label %done
    done:
      store <8 x float> %whole, ptr addrspace(1) %p
      ret void
    }}"""
    groups = explain(ir, "gfx1100").peaks[0].groups
    roles = {value.place.name: group.role for group in groups for value in group.values if value.registers == 8}
    assert roles == {"%half": "carried from round to round", "%a": "made in this round"}


def test_each_kind_of_spill_has_its_home():
    scalars = explain(SCALARS, "gfx1100")
    assert {(spill.bank, spill.home) for spill in scalars.spills} == {("SGPR", "VGPR lanes")}
    assert scalars.peaks[-1].bank == "SGPR" and scalars.peaks[-1].registers >= 120
    parked = explain(sums(272, '"amdgpu-flat-work-group-size"="1,64"'), "gfx942")
    assert {spill.home for spill in parked.spills} == {"AGPRs"} and parked.usage.spills == 0
    assert "hardware" in parked.budget.cause


def test_a_callee_names_the_caller_that_sets_its_budget_and_an_input_its_chain():
    kernel = wavec.explain(CALLS, "gfx942", advise=False).kernel("loose")
    middle = kernel.callees[0]
    assert (middle.name, middle.budget.vgprs, middle.budget.cause) == ("middle", 64, "its caller @tight")
    assert kernel.usage.callee_spills == middle.spills > 0 and kernel.peaks[0].function == "middle"
    (need,) = (need for need in kernel.inputs if need.name == "workgroup-id-y")
    assert need.calls == ["loose", "middle", "leaf"] and need.place.ir_line == line_of(CALLS, "workgroup.id.y")


def test_a_declared_callee_is_blamed_for_its_inputs():
    ir = "declare void @far()\ndefine amdgpu_kernel void @k() {\n call void @far()\n ret void\n}"
    need = explain(ir, "gfx942").inputs[0]
    assert need.calls == ["k", "far"] and "only declared" in need.reason


def test_each_atomic_says_what_was_done_and_why():
    said = {atomic.place.name: "; ".join(atomic.decisions) for atomic in explain(ATOMICS, "gfx1100").atomics}
    assert "by counting lanes" in said["%counted"]
    assert "by a DPP scan" in said["%scanned"]
    assert said["%apart"] == "not combined, since its address may differ between lanes"
    assert said["%swapped"].startswith("not combined, since only")
    assert said["%unsafe"].endswith("loop, since the instruction is safe only with !amdgpu.no.fine.grained.memory")
    assert "gfx1100 has no instruction" in said["%lacking"]
    assert "switched off" in explain(ATOMICS, "gfx1100", atomic_strategy="none").atomics[0].decisions[0]


def test_the_next_step_for_lds_is_exact():
    size = '"amdgpu-flat-work-group-size"="256,256"'
    kernel = explain(LDS_KERNEL.format(20000, size), "gfx942")
    assert (kernel.usage.occupancy, binding(kernel)["LDS"].next_step) == (3, 16384)
    assert explain(LDS_KERNEL.format(16384, size), "gfx942").usage.occupancy == 4
    assert explain(LDS_KERNEL.format(16384, size), "gfx942", lds=1).usage.occupancy == 3


def test_each_other_limit_is_named():
    by_registers = explain(sums(100, '"amdgpu-flat-work-group-size"="1,64"'), "gfx942")
    assert (by_registers.usage.occupancy, binding(by_registers)["VGPRs"].next_step) == (4, 96)
    assert 100 < by_registers.least_vgprs < by_registers.peaks[0].registers <= by_registers.usage.vgprs
    capped = explain(LDS_KERNEL.format(4, '"amdgpu-waves-per-eu"="1,4"'), "gfx942")
    assert list(binding(capped)) == ["amdgpu-waves-per-eu"]
    uneven = explain(LDS_KERNEL.format(4, '"amdgpu-flat-work-group-size"="768,768"'), "gfx942")
    assert uneven.usage.occupancy == 6 and list(binding(uneven)) == ["work-group size"]


def test_dynamic_lds_of_unknown_size_is_noted():
    ir = LDS_KERNEL.format(0, "").replace("= addrspace", "= external addrspace").replace(" poison", "")
    assert "dynamic LDS" in explain(ir, "gfx942").notes[0]
    assert not explain(ir, "gfx942", lds=64).notes


def test_values_are_grouped_by_the_line_of_the_users_own_source(tmp_path):
    source = tmp_path / "sums.c"
    source.write_bytes(b"\xef\xbb\xbfvoid sums() {\r\n\tv = fetch();\r\n\ttotal[red] += v; // \x1b[2J\r\n}\r\n")
    report = wavec.explain(with_debug_information("gone/sums.c"), "gfx1100", advise=False, sources=[source])
    groups = report.kernels[0].peaks[0].groups
    assert (groups[0].registers, groups[0].values[0].place.line) == (128, 3)
    assert {value.place.line for group in groups for value in group.values} <= {0, 2, 3}
    assert "sums.c:3" in str(report) and "total[red] += v;" in str(report) and "\x1b" not in str(report)


def test_code_that_an_optimiser_left_with_no_line_takes_that_of_its_user():
    ir = with_debug_information("sums.c").replace("%from, align 16, !dbg !4", "%from, align 16")
    places = {value.place for group in explain(ir, "gfx1100").peaks[0].groups for value in group.values}
    assert {place.line for place in places if place.name in ("%values", "%from")} == {3}


def test_variables_in_memory_are_listed_by_size():
    stack = """%array = alloca [300 x i32], addrspace(5)
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %own = getelementptr i32, ptr addrspace(5) %array, i32 %lane
      store volatile i32 0, ptr addrspace(5) %own
      ret void"""
    report = wavec.explain(LDS_KERNEL.format(96, "").replace("ret void", stack), "gfx942")
    found = [(each.space, each.size, each.place.name) for each in report.kernels[0].variables]
    assert found == [("LDS", 96, "@tile"), ("scratch", 1200, "%array")]
    assert re.search(r"Variables in scratch.*1200 +IR line 5 +alloca \[300 x i32\]: %array", str(report), re.S)


def test_ir_that_states_wave32_is_compared_with_a_wave64_processor():
    ir = sums(8, '"target-features"="+wavefrontsize32"')
    narrow, wide = wavec.explain(ir, ["gfx1100", "gfx942"]).kernels
    assert (narrow.wave, wide.wave) == (32, 64) and not narrow.notes and "only to compare" in wide.notes[0]
    with pytest.raises(wavec.Error, match="states wave size 32"):
        wavec.explain(ir, "gfx942")


def test_a_cpp_kernel_is_chosen_by_its_plain_name():
    ir = CALLS.replace("@loose", "@_Z5loosePi").replace("@tight", "@_Z7loosestPi")
    assert [kernel.name for kernel in wavec.explain(ir, "gfx942", kernel="loose").kernels] == ["_Z5loosePi"]


def test_a_file_as_windows_saves_it_gives_the_same_report():
    saved = b"\xef\xbb\xbf" + SPILLING.replace("\n", "\r\n").encode()
    assert (
        wavec.explain(saved, "gfx1100", advise=False).json() == wavec.explain(SPILLING, "gfx1100", advise=False).json()
    )


def test_bitcode_is_explained_as_its_text(llvm):
    report = wavec.explain(llvm("llvm-as", stdin=with_debug_information("sums.c")), "gfx1100", advise=False)
    kernel = report.kernels[0]
    assert kernel.usage == explain(SPILLING, "gfx1100").usage and kernel.peaks[0].groups[0].values[0].place.line == 3


@pytest.mark.parametrize("target", ["gfx900", "gfx942", "gfx1100"])
def test_llcs_code_object_gives_llcs_figures(llvm, tmp_path, target):
    flags = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}"]
    ir = sums(64, '"amdgpu-flat-work-group-size"="1,256"')
    llvm("llc", *flags, "-filetype=obj", "-o", tmp_path / "k.o", stdin=ir)
    llvm("ld.lld", "-shared", tmp_path / "k.o", "-o", tmp_path / "k.hsaco")
    stated = {name: int(value) for name, value in re.findall(r"; (\w+): (\d+)", llvm("llc", *flags, stdin=ir).decode())}
    report = wavec.explain((tmp_path / "k.hsaco").read_bytes())
    (kernel,) = report.kernels
    assert (kernel.usage.sgprs, kernel.usage.occupancy) == (stated["TotalNumSgprs"], stated["Occupancy"])
    assert kernel.budget is None and kernel.loops[0].mix["memory"] == 16
    assert json.loads(report.json())["kernels"][0]["usage"]["vgprs"] == stated["NumVgprs"]


def test_spill_slots_that_only_break_a_cycle_of_copies_are_counted():
    reverse = ", ".join(f"i32 {127 - n}" for n in range(128))
    shuffle = f"%added = shufflevector <128 x i32> %sums, <128 x i32> poison, <128 x i32> <{reverse}>"
    ir = SPILLING.replace("%added = add <128 x i32> %sums, %values", shuffle).replace("zeroinitializer", "%first")
    ir = ir.replace("  br label %loop", "  %first = load <128 x i32>, ptr addrspace(1) %to0\n  br label %loop")
    ir = ir.replace("  %first =", "  %to0 = getelementptr i32, ptr addrspace(1) %out, i32 %lane\n  %first =")
    kernel = explain(ir, "gfx1100")
    assert any(spill.value.ir_line == 0 for spill in kernel.spills)
    assert sum(store.registers for spill in kernel.spills for store in spill.stores) == kernel.usage.spills
