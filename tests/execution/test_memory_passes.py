"""Memory intrinsics, allocas, byval arguments, address spaces and redundant loads, by what the code computes."""

import numpy as np
import pytest
from harness import MACHINES, THREADS, kernel, on_each_machine, per_thread, random_words, run

ROW = 704
TRANSFER = f"""
  %row = getelementptr [{ROW} x i8], ptr addrspace(1) %bytes, i32 %tid
  %size.at = getelementptr [3 x i32], ptr addrspace(1) %jobs, i32 %tid, i32 0
  %to.at = getelementptr [3 x i32], ptr addrspace(1) %jobs, i32 %tid, i32 1
  %from.at = getelementptr [3 x i32], ptr addrspace(1) %jobs, i32 %tid, i32 2
  %size = load i32, ptr addrspace(1) %size.at
  %to.offset = load i32, ptr addrspace(1) %to.at
  %from.offset = load i32, ptr addrspace(1) %from.at
  %to = getelementptr i8, ptr addrspace(1) %row, i32 %to.offset
  %from = getelementptr i8, ptr addrspace(1) %row, i32 %from.offset
  %byte = trunc i32 %from.offset to i8
"""


@pytest.mark.parametrize("size", [0, 7, 31, 128, 203, 339, "%size"])
@pytest.mark.parametrize("name", ["memcpy", "memmove", "memset"])
def test_memory_intrinsic(name, size):
    if name == "memset" and size == 339:
        size = 601
    source, overloads = ("i8 %byte", "p1") if name == "memset" else ("ptr addrspace(1) %from", "p1.p1")
    call = f"  call void @llvm.{name}.{overloads}.i32(ptr addrspace(1) %to, {source}, i32 {size}, i1 false)"
    data = random_words(1, (THREADS, ROW), np.uint8)
    jobs = random_words(2, (THREADS, 3)) % np.uint32([50, 12, 12]) + np.uint32([0, 0, 352 * (name == "memcpy")])
    expected = data.copy()
    for row, (count, to, start) in zip(expected, jobs.tolist()):
        count = count if size == "%size" else size
        row[to : to + count] = start if name == "memset" else row[start : start + count].copy()
    run(kernel("ptr addrspace(1) %bytes, ptr addrspace(1) %jobs", TRANSFER + call), MACHINES[0], [data, jobs])
    np.testing.assert_array_equal(data, expected)


def check(machine, body, reference, rest="", **options):
    """The body makes the word %r from the words %a and %b."""
    a, b, result = random_words(3), random_words(4), np.zeros(THREADS, np.uint32)
    run(per_thread(body, "i32", ["i32", "i32"], rest), machine, [result, a.copy(), b], **options)
    assert result.tolist() == [reference(x, y) % 2**32 for x, y in zip(a.tolist(), b.tolist())]


@on_each_machine
def test_alloca_read_and_written_in_overlapping_pieces(machine):
    body = """
  %union = alloca [12 x i8], align 8, addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %union, i8 17, i32 12, i1 false)
  %at1 = getelementptr i8, ptr addrspace(5) %union, i32 1
  %at3 = getelementptr i8, ptr addrspace(5) %union, i32 3
  %at6 = getelementptr i8, ptr addrspace(5) %union, i32 6
  store i32 %a, ptr addrspace(5) %at1, align 1
  %float = bitcast i32 %b to float
  store float %float, ptr addrspace(5) %at6, align 2
  %pair = load { i16, i32 }, ptr addrspace(5) %at3, align 1
  %low = extractvalue { i16, i32 } %pair, 0
  %high = extractvalue { i16, i32 } %pair, 1
  %wide = zext i16 %low to i32
  %r = add i32 %wide, %high"""
    check(machine, body, lambda a, b: (a >> 16) + (b >> 8 | 17 << 24))


@on_each_machine
@pytest.mark.parametrize(("element", "count"), [("i32", 8), ("i16", 4), ("i8", 16), ("i64", 4), ("i32", 64)])
def test_array_with_run_time_indices(machine, element, count):
    bits = int(element[1:])
    array = f"[{count} x {element}]"
    body = f"""
  %array = alloca {array}
  store {array} [{", ".join(f"{element} {3 * i}" for i in range(count))}], ptr %array
  %i = and i32 %a, {count - 1}
  %j = and i32 %b, {count - 1}
  %written = getelementptr {array}, ptr %array, i32 0, i32 %i
  %read = getelementptr {element}, ptr %array, i32 %j
  store {element} 101, ptr %written
  %found = load {element}, ptr %read
  %r = {"bitcast" if bits == 32 else "zext" if bits < 32 else "trunc"} {element} %found to i32"""
    check(machine, body, lambda a, b: 101 if a % count == b % count else b % count * 3)


@on_each_machine
@pytest.mark.parametrize("inlining", ["noinline", "alwaysinline"])
def test_callee_changes_only_its_copy_of_a_byval_argument(machine, inlining):
    callee = f"""
define internal i32 @f(ptr addrspace(5) byval([2 x i32]) align 4 %copy) {inlining} {{
  %second = getelementptr i32, ptr addrspace(5) %copy, i32 1
  %x = load i32, ptr addrspace(5) %second
  store i32 5, ptr addrspace(5) %copy
  ret i32 %x
}}"""
    body = """
  %pair = alloca [2 x i32], addrspace(5)
  %second = getelementptr i32, ptr addrspace(5) %pair, i32 1
  store i32 %a, ptr addrspace(5) %pair
  store i32 %b, ptr addrspace(5) %second
  %x = call i32 @f(ptr addrspace(5) byval([2 x i32]) align 4 %pair)
  %y = load i32, ptr addrspace(5) %pair
  %r = sub i32 %x, %y"""
    check(machine, body, lambda a, b: b - a, callee)


@on_each_machine
def test_flat_pointers_into_one_space_and_into_several(machine):
    body = """
  %private = alloca i32
  %shared = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @lds to ptr), i32 %tid
  %odd = trunc i32 %a to i1
  %shared.or.null = select i1 %odd, ptr %shared, ptr null
  %is.null = icmp eq ptr %shared.or.null, null
  %either = select i1 %is.null, ptr %private, ptr %shared.or.null
  store i32 1, ptr %private
  store i32 2, ptr %shared
  store i32 %b, ptr %either
  %x = load i32, ptr %private
  %y = load i32, ptr %shared
  %r = sub i32 %x, %y"""
    lds = f"@lds = internal addrspace(3) global [{THREADS} x i32] poison"
    check(machine, body, lambda a, b: 1 - b if a & 1 else b - 2, lds)


@on_each_machine
def test_load_is_not_reused_across_a_store_of_an_earlier_trip(machine):
    body = """
  %sum = alloca i32
  store i32 0, ptr %sum
  %trips = and i32 %b, 3
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i32 %i, %trips
  br i1 %more, label %body, label %done
body:
  %changing = load i32, ptr addrspace(1) %a.at
  %old = load i32, ptr %sum
  %new = add i32 %old, %changing
  store i32 %new, ptr %sum
  store i32 %i, ptr addrspace(1) %a.at
  %next = add i32 %i, 1
  br label %test
done:
  %r = load i32, ptr %sum"""
    check(machine, body, lambda a, b: sum([a, 0, 1][: b & 3]))


@pytest.mark.parametrize(
    ("start", "step", "test", "values"),
    [
        (0, "add i32 %i, 1", "ult i32 %i, 5", range(5)),
        (0, "add i32 %i, 1", "ne i32 %i, 600", range(600)),
        (3, "add i32 %i, 7", "sle i32 %i, 997", range(3, 998, 7)),
        (9, "sub i32 %i, 2", "sgt i32 %i, -4", range(9, -4, -2)),
        (500, "add i32 %i, -1", "ugt i32 %i, 0", range(500, 0, -1)),
        (64, "lshr i32 %i, 1", "ne i32 %i, 0", [64, 32, 16, 8, 4, 2, 1]),
        (7, "add i32 %i, 1", "ult i32 %i, 7", []),
    ],
)
def test_counted_loop_with_an_early_exit(start, step, test, values):
    body = f"""
  %hash = alloca i32
  store i32 %a, ptr %hash
  %stop = and i32 %b, 1023
  br label %test
test:
  %i = phi i32 [ {start}, %entry ], [ %next, %latch ]
  %more = icmp {test}
  br i1 %more, label %body, label %done
body:
  %old = load i32, ptr %hash
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %i
  store i32 %new, ptr %hash
  %stops = icmp eq i32 %i, %stop
  br i1 %stops, label %done, label %latch
latch:
  %next = {step}
  br label %test
done:
  %r = load i32, ptr %hash"""

    def reference(a, b):
        for i in values:
            a = (a * 31 + i) % 2**32
            if i == b & 1023:
                break
        return a

    check(MACHINES[1], body, reference)


@on_each_machine
def test_buffer_fat_pointer(machine):
    body = f"""
  %buffer = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(
      ptr addrspace(1) %a.all, i16 0, i64 {4 * THREADS}, i32 {0x27000 if machine[0] == "gfx942" else 0x31027000})
  %own = getelementptr i32, ptr addrspace(7) %buffer, i32 %tid
  br label %loop
loop:
  %byte.at = phi ptr addrspace(7) [ %own, %entry ], [ %next, %loop ]
  %old = atomicrmw xchg ptr addrspace(7) %byte.at, i8 7 monotonic
  %next = getelementptr i8, ptr addrspace(7) %byte.at, i32 1
  %end = getelementptr i8, ptr addrspace(7) %own, i32 2
  %more = icmp ne ptr addrspace(7) %next, %end
  br i1 %more, label %loop, label %done
done:
  %before = atomicrmw add ptr addrspace(7) %own, i32 %b seq_cst
  %outside = getelementptr i32, ptr addrspace(7) %own, i32 {THREADS}
  %odd = trunc i32 %b to i1
  %either = select i1 %odd, ptr addrspace(7) %own, ptr addrspace(7) %outside
  %r = load i32, ptr addrspace(7) %either"""
    check(machine, body, lambda a, b: (a & 0xFFFF0000 | 0x707) + b if b & 1 else 0)
