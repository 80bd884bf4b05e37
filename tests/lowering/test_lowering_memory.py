"""Loads and stores of odd sizes and alignments in each address space, kernel arguments, and buffers."""

import math
import random

import numpy as np
import pytest
from operations import MACHINES, MAIN_MACHINES, OTHER_MACHINES, machine_name, on, run, spread
from programs import X, Y, Z, assert_results

import wavec

THREADS = 70
ROW = 256
SIZES = {"i8": 1, "i16": 2, "i24": 3, "float": 4, "i40": 5, "<3 x i16>": 6, "<7 x i8>": 7, "double": 8, "i88": 11}
SIZES |= {"<3 x i32>": 12, "<4 x i32>": 16, "<5 x i32>": 20, "[3 x half]": 6, "<{i8, i64}>": 9, "<16 x i1>": 2}


def random_bytes(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def random_copies(seed, size=ROW):
    """Type, bytes, source and destination. Many are neighbours, which get merged."""
    rng = random.Random(seed)
    copies, source, destination = [], 0, 0
    while True:
        type, count = rng.choice(list(SIZES.items()))
        if rng.random() < 0.6:
            source = rng.randrange(0, size - 32, rng.choice([1, 2, 4, 8, 16]))
            destination += -destination % rng.choice([1, 2, 4, 8, 16])
        if max(source, destination) + count > size:
            if destination + count > size:
                return copies
            continue
        copies.append((type, count, source, destination))
        source, destination = source + count, destination + count


def copy_lines(copies, name, source, destination):
    """The two rows are aligned to 16, and each access states all the alignment that it has."""
    lines = []
    for index, (type, _, start, end) in enumerate(copies):
        lines += [
            f"%{name}{index}.from = getelementptr i8, {source}, i32 {start}",
            f"%{name}{index}.to = getelementptr i8, {destination}, i32 {end}",
            f"%{name}{index} = load {type}, {source[:16]} %{name}{index}.from, align {math.gcd(start, 16)}",
        ]
    for index, (type, _, _, end) in enumerate(copies):
        lines.append(f"store {type} %{name}{index}, {destination[:16]} %{name}{index}.to, align {math.gcd(end, 16)}")
    return "\n".join(lines)


def copied(copies, source, destination):
    destination = destination.copy()
    for _, count, start, end in copies:
        destination[..., end : end + count] = source[..., start : start + count]
    return destination


# Each gives %row, which the optimiser cannot see through.
ROWS = {
    "global": (1, "%row = getelementptr [256 x i8], ptr addrspace(1) %spare, i32 %thread"),
    "lds": (3, "%row = getelementptr [256 x i8], ptr addrspace(3) @lds, i32 %thread"),
    "scratch": (5, "%row = getelementptr [256 x i8], ptr addrspace(5) %stack, i32 %odd"),
    "flat": (
        0,
        """%shared = getelementptr [256 x i8], ptr addrspacecast (ptr addrspace(3) @lds to ptr), i32 %thread
%private = addrspacecast ptr addrspace(5) %stack to ptr
%which = trunc i32 %thread to i1
%row = select i1 %which, ptr %shared, ptr %private""",
    ),
}


@pytest.mark.parametrize(
    ("space", "machine"),
    [
        (space, machine)
        for turn, space in enumerate(ROWS)
        for machine in [MAIN_MACHINES[turn % 3], *OTHER_MACHINES[turn % 3 :: 3]]
        if (space, machine[0]) != ("flat", "gfx600")
    ],
    ids=lambda each: each if isinstance(each, str) else machine_name(each),
)
def test_odd_sizes_and_alignments(space, machine):
    number, row = ROWS[space]
    there, back = random_copies(space + machine[0]), random_copies(machine[0] + space)
    pointer = f"ptr addrspace({number}) %row"
    ir = f"""
@lds = addrspace(3) global [{THREADS} x [256 x i8]] poison, align 16
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(1) %spare) {{
  %stack = alloca [512 x i8], align 16, addrspace(5)
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = and i32 %thread, 1
  %in.row = getelementptr [256 x i8], ptr addrspace(1) %in, i32 %thread
  %out.row = getelementptr [256 x i8], ptr addrspace(1) %out, i32 %thread
  {row}
  store volatile <64 x i32> zeroinitializer, {pointer}, align 16
  {copy_lines(there, "a", "ptr addrspace(1) %in.row", pointer)}
  fence syncscope("wavefront") seq_cst
  {copy_lines(back, "b", pointer, "ptr addrspace(1) %out.row")}
  ret void
}}"""
    given, out = random_bytes(1, THREADS, ROW), random_bytes(2, THREADS, ROW)
    wanted = copied(back, copied(there, given, np.zeros_like(given)), out)
    run(ir, machine, [out, given, given.copy()], block=THREADS)
    np.testing.assert_array_equal(out, wanted)


@spread(
    ["ptr addrspace(1) noalias readonly", "ptr addrspace(4)", "ptr addrspace(4) byref([256 x i8]) align 16"], ["s", "s"]
)
def test_uniform_loads(subject, mode, machine):
    copies = random_copies(subject + machine[0])
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, {subject} %in) {{
  {copy_lines(copies, "a", subject[:16] + " %in", "ptr addrspace(1) %out")}
  ret void
}}"""
    given, out = random_bytes(1, ROW), random_bytes(2, ROW)
    wanted = copied(copies, given, out)
    run(ir, machine, [out, given.tobytes() if "byref" in subject else given], block=1)
    np.testing.assert_array_equal(out, wanted)


@on([("gfx600", 64), ("gfx1100", 32)])
def test_a_uniform_address_may_be_aligned_only_as_a_whole(machine):
    ir = """define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in, i64 %two) {
  %odd = getelementptr i8, ptr addrspace(4) %in, i64 %two
  %even = getelementptr i8, ptr addrspace(4) %odd, i64 6
  %x = load i32, ptr addrspace(4) %even, align 4
  store i32 %x, ptr addrspace(1) %out
  ret void
}"""
    out = np.zeros(1, np.uint32)
    run(ir, machine, [out, np.arange(4, dtype=np.uint32), np.int64(2)], block=1)
    assert out[0] == 2


@pytest.mark.parametrize("attribute", ["", "inreg"])
@on([*MACHINES[:4], ("gfx90a", 64)])
def test_kernel_arguments_of_odd_types(machine, attribute):
    """Type, bytes that count, and bytes that it takes."""
    arguments = [("i8", 1, 1), ("<2 x i8>", 2, 2), ("i1", 1, 1), ("half", 2, 2), ("i24", 3, 4), ("i8", 1, 1)]
    arguments += [("<3 x i16>", 6, 8), ("i8", 1, 1), ("<{i8, i32}>", 5, 5), ("[3 x i16]", 6, 6), ("i128", 16, 16)]
    arguments += [("<3 x double>", 24, 32), ("bfloat", 2, 2)]
    values = [
        random_bytes(index, size) & (1 if type == "i1" else 255) for index, (type, _, size) in enumerate(arguments)
    ]
    parameters = ", ".join(f"{type} {attribute} %a{index}" for index, (type, _, _) in enumerate(arguments))
    stores = "".join(
        f"%to{index} = getelementptr i8, ptr addrspace(1) %out, i32 {32 * index}\n"
        f"store {type} %a{index}, ptr addrspace(1) %to{index}, align 4\n"
        for index, (type, _, _) in enumerate(arguments)
    )
    out = np.zeros((len(arguments), 32), np.uint8)
    ir = f"define amdgpu_kernel void @k(ptr addrspace(1) {attribute} %out, {parameters}) {{\n{stores}ret void\n}}"
    run(ir, machine, [out, *[value.tobytes() for value in values]], block=1)
    assert [list(row[:used]) for row, (_, used, _) in zip(out, arguments)] == [
        list(value[:used]) for value, (_, used, _) in zip(values, arguments)
    ]


def buffer_kernel(machine, body, stride=0):
    """%a and %b are resources, and %mixed is %a in even lanes and %b in odd ones."""
    generation = int(machine[0][3:-2])
    shape = f"i16 {stride}, i64 {1 << 20}, i32 {0x27FAC if generation < 10 else 0x31016FAC}"
    return f"""
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %first, ptr addrspace(1) %second) {{
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr [32 x i8], ptr addrspace(1) %out, i32 %thread
  %offset = mul i32 %thread, 32
  %a = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %first, {shape})
  %b = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %second, {shape})
  %odd = trunc i32 %thread to i1
  %mixed = select i1 %odd, ptr addrspace(8) %b, ptr addrspace(8) %a
{body}
  ret void
}}"""


def run_buffers(machine, body, first=None, **shape):
    first = random_bytes(1, THREADS, 32) if first is None else first
    buffers = [np.zeros((THREADS, 32), np.uint8), first, random_bytes(2, THREADS, 32)]
    before = [each.copy() for each in buffers[1:]]
    run(buffer_kernel(machine, body, **shape), machine, buffers, block=THREADS)
    return *buffers, *before


ODD = np.arange(THREADS)[:, None] % 2 == 1


@spread(["i8", "<3 x i16>", "<7 x i8>", "<3 x i32>", "<5 x i32>"], ["v"])
def test_divergent_buffer_resources(subject, mode, machine):
    out, first, second, a, b = run_buffers(
        machine,
        f"""%x = call {subject} @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %mixed, i32 %offset, i32 4, i32 23)
store {subject} %x, ptr addrspace(1) %to
call void @llvm.amdgcn.raw.ptr.buffer.store({subject} %x, ptr addrspace(8) %mixed, i32 0, i32 %offset, i32 0)""",
    )
    size = SIZES[subject]
    loaded = np.where(ODD, b, a)[:, 4 : 4 + size]
    np.testing.assert_array_equal(out[:, :size], loaded)
    np.testing.assert_array_equal(np.where(ODD, second, first), np.hstack([loaded, np.where(ODD, b, a)[:, size:]]))
    np.testing.assert_array_equal(np.where(ODD, first, second), np.where(ODD, a, b))


@on(MACHINES[:6])
def test_indexed_buffer_atomics(machine):
    atomic = "@llvm.amdgcn.struct.ptr.buffer.atomic"
    out, first, _, before, _ = run_buffers(
        machine,
        f"""%x = call i32 {atomic}.add(i32 %thread, ptr addrspace(8) %a, i32 %thread, i32 0, i32 0, i32 2)
%y = call i32 {atomic}.swap(i32 %x, ptr addrspace(8) %a, i32 %thread, i32 4, i32 0, i32 1)
%z = call i32 {atomic}.cmpswap(i32 7, i32 %x, ptr addrspace(8) %a, i32 %thread, i32 0, i32 4, i32 0)
store i32 %z, ptr addrspace(1) %to""",
        stride=32,
    )
    old = before.view(np.uint32)[:, 0]
    np.testing.assert_array_equal(out.view(np.uint32)[:, 0], old)
    np.testing.assert_array_equal(first.view(np.uint32)[:, 0], old + np.arange(THREADS, dtype=np.uint32))
    assert (first.view(np.uint32)[:, 1] == 7).all()


@pytest.mark.parametrize(("machine", "format"), [(("gfx803", 64), 126), (("gfx942", 64), 126), (("gfx1100", 32), 63)])
def test_typed_buffers_convert(machine, format):
    """The format is four floats."""
    typed = "@llvm.amdgcn.raw.ptr.tbuffer"
    numbers = np.arange(8 * THREADS, dtype=np.float32).reshape(THREADS, 8)
    out, _, second, _, _ = run_buffers(
        machine,
        f"""%x = call <3 x half> {typed}.load(ptr addrspace(8) %a, i32 %offset, i32 16, i32 {format}, i32 0)
store <3 x half> %x, ptr addrspace(1) %to
%y = shufflevector <3 x half> %x, <3 x half> poison, <4 x i32> <i32 2, i32 1, i32 0, i32 0>
call void {typed}.store(<4 x half> %y, ptr addrspace(8) %mixed, i32 %offset, i32 0, i32 {format}, i32 0)
%z = call float @llvm.amdgcn.raw.ptr.buffer.load.format(ptr addrspace(8) %a, i32 %offset, i32 28, i32 0)
%next = getelementptr float, ptr addrspace(1) %to, i32 2
store float %z, ptr addrspace(1) %next""",
        numbers.copy(),
    )
    np.testing.assert_array_equal(out.view(np.float16)[:, :3], numbers[:, 4:7])
    np.testing.assert_array_equal(out.view(np.float32)[:, 2], numbers[:, 7])
    np.testing.assert_array_equal(second.view(np.float32)[1::2, :4], numbers[1::2, [6, 5, 4, 4]])


@on(MAIN_MACHINES[:2])
def test_masked_accesses_touch_only_their_elements(machine):
    """Elements that are masked off lie outside every buffer."""
    body = """%bits = trunc i32 %y to i4
%mask = bitcast i4 %bits to <4 x i1>
%steps = select <4 x i1> %mask, <4 x i32> <i32 3, i32 2, i32 1, i32 0>, <4 x i32> splat (i32 -99999)
%each = getelementptr i8, ptr addrspace(1) %x.at, <4 x i32> %steps
%a = call <4 x i8> @llvm.masked.gather.v4i8.v4p1(<4 x ptr addrspace(1)> %each, <4 x i1> %mask, <4 x i8> zeroinitializer)
%b = call <4 x i8> @llvm.masked.load(ptr addrspace(1) align 4 %z.at, <4 x i1> <i1 1, i1 0, i1 0, i1 0>, <4 x i8> %a)
%slot = alloca i32, addrspace(5)
store i32 -1, ptr addrspace(5) %slot
call void @llvm.masked.store(<4 x i8> %b, ptr addrspace(5) %slot, <4 x i1> %mask)
%r = load i32, ptr addrspace(5) %slot"""
    kept = sum((Y >> lane & 1) * np.uint32(255 << 8 * lane) for lane in range(4))
    assert_results(machine, body, X.byteswap() & 0xFFFFFF00 | Z & 255 | ~kept)


@pytest.mark.parametrize("space", [3, 5])
def test_gfx6_refuses_a_flat_pointer_that_it_would_take_for_a_global_one(space):
    cast = f"%flat = addrspacecast ptr addrspace({space}) %p to ptr"
    head = f"define void @f(ptr addrspace({space}) %p, ptr addrspace(1) %out) {{\n{cast}\n"
    wavec.compile(head + "store i32 1, ptr %flat\nret void }", "gfx600")
    with pytest.raises(wavec.Error, match=r":2:1: error: gfx600 has no flat addresses of LDS or scratch"):
        wavec.compile(head + "store ptr %flat, ptr addrspace(1) %out\nret void }", "gfx600")


def test_the_region_address_space_is_refused():
    with pytest.raises(wavec.Error, match="address space 2"):
        wavec.compile("define i8 @f(ptr addrspace(2) %p) {\n%x = load i8, ptr addrspace(2) %p\nret i8 %x\n}", "gfx942")
