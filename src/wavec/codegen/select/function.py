"""The backward walk that turns a word graph into machine SSA."""

from __future__ import annotations

from wavec.codegen import machine as m
from wavec.codegen.assembly.statement import AssemblyNode
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import Graph
from wavec.codegen.graph.nodes import MemoryNode, Named, Node, NodeBlock
from wavec.codegen.machine import NO_REGS, MachineBlock, MachineFunction, Phi
from wavec.codegen.select import calls, conditions, integers, native
from wavec.codegen.select.assembly import select_assembly
from wavec.codegen.select.memory import select_memory
from wavec.codegen.select.selector import Selector
from wavec.errors import Error, InternalError, SourceError


def select_function(g: Graph) -> MachineFunction:
    """It uses up the graph."""
    g.seal()
    function = MachineFunction(g.context)
    function.frame_size = g.frame_size
    function.dynamic_stack = g.dynamic_stack
    function.has_calls = g.has_calls
    function.has_whole_wave = g.has_whole_wave
    function.blocks = [MachineBlock() for _ in g.blocks]
    function.number_blocks()
    s = Selector(g, function)
    for source in g.blocks:
        block = function.blocks[source.index]
        block.preds = [function.blocks[pred.index] for pred in source.preds]
        block.succs = [function.blocks[succ.index] for succ in source.succs]
        if source.preheader is not None:
            block.depth = function.blocks[source.preheader.index].depth + 1
        for phi in source.phis:
            if phi.visit == g.visits:
                block.phis.append(Phi(s.reg(phi), s.regs(phi.args)))
                block.phis[-1].position = phi.position
    try:
        for source in reversed(g.blocks):
            _select_block(s, source, function.blocks[source.index])
    except SourceError:
        raise
    except Error as error:
        raise SourceError(str(error), s.node.position) from None
    return function


def _select_block(s: Selector, source: NodeBlock, block: MachineBlock) -> None:
    s.insts = block.insts
    s.start(Node(n.EFFECT, n.NO_NODES, source, -1))
    condition = source.condition
    if condition is not None and source.divergent:
        mask = s.mask(condition)
        s.emit_opcode(m.DIVERGENT_BRANCH, NO_REGS, mask).sizes = [len(mask)]
    elif condition is not None:
        conditions.set_scc(s, condition)
        s.emit_opcode(m.UNIFORM_BRANCH, NO_REGS, NO_REGS)
    elif not source.succs and (s.g.context.entry is not None or not source.nodes or source.nodes[-1].op != n.RETURN):
        s.emit("s_endpgm", NO_REGS, NO_REGS).pinned = True
    s.reverse_own()
    nodes = source.nodes
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        nodes[index] = s.g.zero  # freed at once, its memory is still in the cache for the next instructions
        if node.needed or node.op >= n.STORE or node.flags & n.KEEP:
            s.start(node)
            _select(s, node)
            s.reverse_own()
    if source.index == 0:
        s.start(s.node)
        inputs = [node for node in s.g.inputs.values() if node.needed]
        entry = s.emit_opcode(m.ENTRY, s.regs(inputs), NO_REGS)
        entry.places = [node.value for node in inputs]
        entry.pinned = True
        entry.whole_wave = False
        if s.uses_lds:
            native.restore_lds_limit(s)
        s.reverse_own()
    block.insts.reverse()


def _select(s: Selector, node: Node) -> None:
    op = node.op
    if n.ADD <= op <= n.SMAX:
        if node.vector:
            integers.select_vector(s, node)
        else:
            integers.select_scalar(s, node)
    elif op == n.NATIVE:
        native.select_native(s, node)
    elif isinstance(node, MemoryNode):
        select_memory(s, node)
    elif op == n.SELECT:
        conditions.select_choice(s, node)
    elif n.ICMP <= op <= n.NOT:
        conditions.select_condition(s, node)
    elif n.ADD64 <= op <= n.MUL_WIDE_S:
        integers.select_pair(s, node)
    elif op == n.FIELD_S:
        integers.select_field(s, node)
    elif op == n.PACK:
        integers.select_pack(s, node)
    elif op == n.BALLOT:
        conditions.select_ballot(s, node)
    elif op == n.UNIFORM or op == n.ESCAPE or n.LANE_BIT <= op <= n.LEAVE_WHOLE_WAVE:
        native.select_lane_move(s, node)
    elif op == n.EFFECT:
        native.select_effect(s, node)
    elif isinstance(node, AssemblyNode):
        select_assembly(s, node)
    elif op == n.FRAME:
        calls.select_frame_address(s, node)
    elif op == n.STACK_ALLOCATE:
        calls.select_stack_allocation(s, node)
    elif isinstance(node, Named) and op == n.SYMBOL:
        calls.select_symbol(s, node)
    elif isinstance(node, Named) and op == n.CALL:
        calls.select_call(s, node)
    elif isinstance(node, Named) and op == n.RETURN:
        calls.select_return(s, node)
    else:
        raise InternalError(f"no instruction for node {op}")
