"""Memory instructions and their addressing modes."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.memory_paths import format_of
from wavec.codegen.graph.nodes import NO_SECOND, MemoryNode, Node, is_pair, low_bits, shift_of
from wavec.codegen.machine import NO_REGS, Inst, Reg, fixed, literal
from wavec.codegen.select.selector import Selector
from wavec.errors import SourceError
from wavec.isa import instruction as i

_PREFIXES: Final = {i.GLOBAL: "global_", i.FLAT: "flat_", i.SCRATCH: "scratch_", i.MUBUF: "buffer_", i.SMEM: "s_"}
_SIZES: Final = {1: "byte", 2: "short", 4: "dword", 8: "dwordx2", 12: "dwordx3", 16: "dwordx4", 32: "dwordx8"}
_LDS_ATOMICS: Final = {
    "swap": "wrxchg b",
    "add": "add u",
    "sub": "sub u",
    "and": "and b",
    "or": "or b",
    "xor": "xor b",
    "smin": "min i",
    "smax": "max i",
    "umin": "min u",
    "umax": "max u",
    "inc": "inc u",
    "dec": "dec u",
    "fadd": "add f",
    "fmin": "min f",
    "fmax": "max f",
    "cond_sub": "cond_sub u",
    "csub": "sub_clamp u",
}
_ADDRESS_64_RESOURCE: Final = [0, 0, 0, 0xF000]  # base zero, and 32-bit data


def scratch_resource() -> list[Reg]:
    return [fixed(code) for code in range(4)]


def select_memory(s: Selector, node: MemoryNode) -> None:
    if node.op == n.FENCE:
        s.emit_opcode(m.FENCE, NO_REGS, NO_REGS).access = node.access
        return
    format = format_of(s.isa, node.path)
    data = node.args[node.address_words :]
    guard = data.pop() if node.flags & n.GUARDED else None
    kept = n.NO_NODES
    if node.op == n.LOAD:
        kept, data = data, kept
    returns = node.op == n.LOAD or (node.op == n.ATOMIC and node.needed)
    suffix = ""
    if node.operation == "lds":
        s.emit("s_mov_b32", [fixed(i.M0)], s.regs(data))
        data = n.NO_NODES
    elif node.flags & (n.TO_HIGH_HALF | n.TO_LOW_HALF):
        suffix = "_d16_hi" if node.flags & n.TO_HIGH_HALF else "_d16"
    elif node.op == n.STORE and node.access.size < 4:
        mask = (1 << 8 * node.access.size) - 1
        data = [low_bits(data[0], mask)]
        if shift_of(data[0], mask) == 16 and data[0].vector and s.isa.has("ds_write_b16_d16_hi"):
            data, suffix = data[0].args[:1], "_d16_hi"
    if format == i.DS:
        inst = _lds(s, node, data, returns, suffix)
    else:
        name = _name(s, node, _PREFIXES[format]) + suffix
        inst = s.emit(name, s.results(node) if returns else NO_REGS, [])
        inst.pinned = node.operation == "lds"  # it reads M0
        inst.offset = node.immediate
        inst.cache = node.cache
        inst.control = node.value
        if format == i.SMEM:
            _scalar_address(s, inst, node)
        elif format == i.MUBUF:
            _buffer_address(s, inst, node, s.regs(data))
        else:
            _flat_address(s, inst, node, s.regs(data))
    if guard is not None:
        inst.guarded = s.function.has_guards = True
        _add_operand(inst, s.mask(guard))
    if kept:
        inst.tied = len(inst.sizes)
        _add_operand(inst, s.regs(kept))
    inst.access = node.access
    if node.second_offset != NO_SECOND:
        node.access.size = node.second_offset - node.access.offset + node.access.size // 2
    if node.op == n.LOAD and format != i.DS and s.target.has("xnack-support") and inst.tied < 0:
        inst.early_clobber = True  # a load that is replayed after a page fault needs its address again


def _add_operand(inst: Inst, regs: list[Reg]) -> None:
    inst.sizes.append(len(regs))
    inst.uses.extend(regs)


def _set_operands(inst: Inst, first: list[Reg], second: list[Reg], third: list[Reg], fourth: list[Reg]) -> None:
    inst.uses = first + second + third + fourth
    inst.sizes = [len(first), len(second), len(third), len(fourth)]


def _name(s: Selector, node: MemoryNode, prefix: str) -> str:
    size = node.access.size
    operation = node.operation
    if node.op == n.ATOMIC:
        if operation == "fadd" or (size == 8 and (operation == "fmin" or operation == "fmax")):
            return f"{prefix}atomic_{operation[1:]}_f{8 * size}"
        return f"{prefix}atomic_{operation}{'_x2' if size == 8 else '_u32' if operation == 'cond_sub' else ''}"
    if operation and operation != "lds":
        return operation
    unit = _SIZES.get(size, "dwordx16")
    if node.op == n.STORE and not operation:
        return f"{prefix}store_{unit}"
    if size < 4 and not node.flags & (n.TO_HIGH_HALF | n.TO_LOW_HALF):
        unit = ("s" if node.flags & n.SIGN_EXTENDS else "u") + unit
    if operation and s.isa.has(f"{prefix}load_lds_{unit}"):
        return f"{prefix}load_lds_{unit}"
    if operation and not s.target.has("vmem-to-lds-load-insts"):
        raise SourceError(f"{s.target.name} cannot load straight to LDS", node.position)
    return f"{prefix}load_{unit}"


def _scalar_base(address: list[Node]) -> int:
    """If the address is a scalar pair plus one unsigned word: where the pair starts in the sum's operands. Else -1."""
    low = address[0]
    if is_pair(low, address[1], n.ADD64):
        args = low.args
        if args[3].is_const(0) and not args[0].vector and not args[1].vector:
            return 0
        if args[1].is_const(0) and not args[2].vector and not args[3].vector:
            return 2
    return -1


def _scalar_address(s: Selector, inst: Inst, node: MemoryNode) -> None:
    address = node.args
    start = _scalar_base(address) if node.immediate == 0 or s.target.generation >= 9 else -1
    if start < 0 or address[0].args[2 - start].op == n.CONST or address[0].args[2 - start].zeros & 3 != 3:
        _set_operands(inst, s.regs(address), NO_REGS, NO_REGS, NO_REGS)
    else:
        args = address[0].args
        _set_operands(inst, s.regs(args[start : start + 2]), [s.reg(args[2 - start])], NO_REGS, NO_REGS)


def _flat_address(s: Selector, inst: Inst, node: MemoryNode, data: list[Reg]) -> None:
    address = node.args[: node.address_words]
    low = address[0]
    format = inst.op.format
    if node.operation == "lds" and not inst.op.name.count("_lds_"):
        inst.addressing |= i.TO_LDS
    if format == i.SCRATCH:
        if low.vector:
            _set_operands(inst, [s.reg(low)], data, NO_REGS, NO_REGS)
        else:
            base = NO_REGS if low.is_const(0) else [fixed(s.frame_base) if _is_frame(low) else s.reg(low)]
            _set_operands(inst, NO_REGS, data, base, NO_REGS)
    elif format == i.GLOBAL and not low.vector and not address[1].vector:
        _set_operands(inst, [literal(0)], data, s.regs(address), NO_REGS)
    else:
        start = _scalar_base(address) if format == i.GLOBAL else -1
        if start < 0:
            _set_operands(inst, s.regs(address), data, NO_REGS, NO_REGS)
        else:
            _set_operands(inst, [s.reg(low.args[2 - start])], data, s.regs(low.args[start : start + 2]), NO_REGS)


def _is_frame(node: Node) -> bool:
    return node.op == n.FRAME and node.value == 0


def _buffer_address(s: Selector, inst: Inst, node: MemoryNode, data: list[Reg]) -> None:
    args = node.args
    offset = args[0]
    vector: list[Reg] = []
    scalar = NO_REGS
    if node.path == n.GLOBAL_PATH:
        resource = [literal(word) for word in _ADDRESS_64_RESOURCE]
        if offset.vector or args[1].vector:
            vector = s.regs(args[:2])
            inst.addressing = i.ADDR64
        else:
            resource = s.regs(args[:2]) + [literal(n.WORD), resource[3]]
    elif node.path == n.SCRATCH_PATH and (_is_frame(offset) or offset.op == n.SPECIAL):
        resource = scratch_resource()
        scalar = [fixed(s.frame_base if offset.op == n.FRAME else offset.value)]
    else:
        if node.path == n.SCRATCH_PATH:
            resource = scratch_resource()
        else:
            resource = s.regs(args[2:6])
            scalar = NO_REGS if args[1].is_const(0) else [s.reg(args[1])]
            if node.address_words == 7:
                vector.append(s.reg(args[6]))
                inst.addressing = i.IDXEN
        if not offset.is_const(0):
            vector.append(s.reg(offset))
            inst.addressing |= i.OFFEN
    _set_operands(inst, vector, data, resource, scalar)
    if node.operation == "lds":
        inst.addressing |= i.TO_LDS
    if node.op == n.ATOMIC and inst.defs:
        inst.tied = 1


def _lds(s: Selector, node: MemoryNode, data: list[Node], returns: bool, suffix: str) -> Inst:
    s.uses_lds = True
    size = node.access.size
    action = "ds_read" if node.op == n.LOAD else "ds_write"
    first, second = data, n.NO_NODES
    offset, offset1 = node.immediate, 0
    if node.op == n.ATOMIC:
        returns = returns or node.operation == "swap"
        name = _lds_atomic_name(s, node, returns)
        if node.operation == "cmpswap":
            first, second = data[: size >> 2], data[size >> 2 :]
            if name.startswith("ds_cmpst_"):
                first, second = second, first
    elif node.operation:
        name = node.operation
    elif node.second_offset != NO_SECOND:
        unit = size // 2
        offset1 = offset + node.second_offset - node.access.offset
        name = f"{action}2_b{8 * unit}"
        if offset1 >= 256 * unit:
            name = f"{action}2st64_b{8 * unit}"
            unit *= 64
        offset, offset1 = offset // unit, offset1 // unit
        first, second = data[: size >> 3], data[size >> 3 :]
    else:
        kind = "b" if size >= 4 or node.op == n.STORE else "i" if node.flags & n.SIGN_EXTENDS else "u"
        name = f"{action}_{kind}{8 * size}{suffix}"
    inst = s.emit(name, s.results(node) if returns else NO_REGS, NO_REGS)
    _set_operands(inst, [s.reg(node.args[0])], s.regs(first), s.regs(second), NO_REGS)
    inst.offset, inst.offset1 = offset, offset1
    return inst


def _lds_atomic_name(s: Selector, node: MemoryNode, returns: bool) -> str:
    operation = node.operation
    middle = "_rtn_" if returns else "_"
    if operation.startswith("pk_add"):
        return "ds_pk_add" + middle + operation[7:]
    if operation == "cmpswap":
        stem, kind = "cmpstore" if s.isa.has("ds_cmpstore_b32") else "cmpst", "b"
    else:
        stem, kind = _LDS_ATOMICS[operation].split()
    return f"ds_{stem}{middle}{kind}{8 * node.access.size}"
