"""The walk over a function's blocks and instructions."""

from __future__ import annotations

from typing import Final

from wavec.analysis.uniformity import Uniformity
from wavec.codegen.context import FunctionContext
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.nodes import NO_NODES, WORD, Node, NodeBlock
from wavec.codegen.lower import addresses, arithmetic, calls, inputs, layout, memory, vectors
from wavec.codegen.lower.assembly import inline_assembly
from wavec.codegen.lower.induction import advance_pointers
from wavec.codegen.lower.intrinsics import intrinsic
from wavec.codegen.lower.state import Lowering
from wavec.errors import Error, SourceError
from wavec.ir import ops, types
from wavec.ir.values import Block, Function, InlineAsm, Instruction

_DEEPEST_REPEAT: Final = 6


def lower_function(context: FunctionContext, uniformity: Uniformity) -> Lowering:
    g = _FunctionLowering(context, uniformity)
    try:
        g.run()
    except SourceError as error:
        raise SourceError(error.message, error.position if error.position >= 0 else int(g.position)) from None
    except Error as error:
        raise SourceError(str(error), g.position) from None
    return g


def _is_cheap(node: Node) -> bool:
    return node.op == n.ADD or n.AND <= node.op <= n.ASHR


class _FunctionLowering(Lowering):
    def __init__(self, context: FunctionContext, uniformity: Uniformity) -> None:
        super().__init__(context, uniformity)
        self._incoming: list[list[list[Node]]] = [[] for _ in uniformity.blocks]  # by block and predecessor

    def run(self) -> None:
        self._make_blocks()
        addresses.find_roots(self)
        self.position = self.context.function.position
        if self.context.entry is None:
            calls.function_arguments(self)
        else:
            inputs.kernel_arguments(self)
        flow = self.uniformity.flow
        sources = self.uniformity.blocks
        for block in self.blocks:
            self.block = block
            source = sources[block.index]
            if flow.loop_end[block.index] >= 0 and flow.outer_loop[block.index] < 0:
                for inside in sources[block.index : flow.loop_end[block.index] + 1]:
                    for instruction in inside.instructions:
                        memory.note_write(self, instruction)
            if block.preds:
                self._make_phis(source)
            for instruction in source.instructions:
                op = instruction.op
                if op == ops.PHI:
                    continue
                self.position = instruction.position
                if op < ops.ADD:
                    self._terminate(source, instruction)
                    continue
                self.values[instruction.id] = self.lower(instruction)
                if op >= ops.LOAD:
                    memory.note_write(self, instruction)

    def _make_blocks(self) -> None:
        uniformity = self.uniformity
        flow = uniformity.flow
        self.blocks = [NodeBlock(index) if index else self.entry for index in range(len(uniformity.blocks))]
        for block in self.blocks:
            index = block.index
            block.source_index = uniformity.blocks[index].index
            block.uniform_until = uniformity.uniform_until[index]
            block.succs = [self.blocks[target] for target in flow.succs[index]]
            for succ in block.succs:
                succ.preds.append(block)
            if flow.loop_of[index] >= 0:
                block.preheader = self.blocks[flow.loop_of[index]].preds[0]

    def _make_phis(self, source: Block) -> None:
        block = self.block
        incoming = self._incoming[block.index]
        in_loop = len(incoming) < len(block.preds)
        start = 0
        for phi in source.instructions:
            if phi.op != ops.PHI:
                break
            self.position = phi.position
            vector = self.uniformity.divergent[phi.id]
            if in_loop and phi.type.element.kind == types.FLOAT:
                vector = True
            registers: list[Node] = []
            for index in range(start, start + layout.register_count(phi.type)):
                registers.append(self._phi([values[index] for values in incoming], vector, in_loop))
            start += len(registers)
            self.values[phi.id] = layout.from_registers(self, phi.type, registers)

    def _phi(self, args: list[Node], vector: bool, in_loop: bool) -> Node:
        zeros, signs, same = WORD, 32, True
        for arg in args:
            zeros &= arg.zeros
            signs = min(signs, arg.signs)
            same = same and arg is args[0]
        if same and not in_loop:
            return args[0]
        if not in_loop and args[0].vector and self._are_alike(args, _DEEPEST_REPEAT):
            return self._repeated(args[0])
        node = self.phi(self.block, args, vector or any_vector(args))
        if not in_loop:
            node.zeros = zeros
            node.signs = signs
        return node

    def _are_alike(self, nodes: list[Node], depth: int) -> bool:
        """Whether every way here computes the same cheap expression. An optimiser leaves whole families of them."""
        first = nodes[0]
        if all(node is first for node in nodes):
            return self.reaches(first, self.block)
        if depth == 0 or not _is_cheap(first) or any(node.op != first.op for node in nodes):
            return False
        return all(self._are_alike([node.args[side] for node in nodes], depth - 1) for side in range(2))

    def _repeated(self, node: Node) -> Node:
        if self.reaches(node, self.block):
            return node
        op, a, b = node.op, self._repeated(node.args[0]), self._repeated(node.args[1])
        if op >= n.SHL:
            return self.shift(op, a, b)
        if op == n.ADD:
            return self.add(a, b)
        return self.and_(a, b) if op == n.AND else self.or_(a, b) if op == n.OR else self.xor(a, b)

    def _terminate(self, source: Block, instruction: Instruction) -> None:
        block = self.block
        if instruction.op == ops.RET and self.context.entry is None:
            calls.give_back(self, instruction)
        elif instruction.op == ops.OTHER_TERMINATOR:
            raise SourceError("exceptions and indirect branches are not supported on the GPU")
        for succ in block.succs:
            values: list[Node] = []
            at = 0
            for phi in self.uniformity.blocks[succ.index].instructions:
                if phi.op != ops.PHI:
                    break
                if phi.targets[at] is not source:
                    at = phi.targets.index(source)
                values.extend(layout.to_registers(self, phi.type, self.get(phi.operands[at])))
            if succ.index > block.index:
                self._incoming[succ.index].append(values)
            else:
                values.extend(advance_pointers(self, succ))
                for index, node in enumerate(succ.phis):
                    node.args.append(values[index])
        if len(block.succs) == 2:
            condition = self.word(instruction.operands[0])
            if condition.op == n.NOT:
                condition = condition.args[0]
                block.succs.reverse()
            block.condition = condition
            block.divergent = self.uniformity.divergent[instruction.id]

    def _frozen(self, word: Node) -> Node:
        """A condition's phi is taken to hold 0 or 1, but holds anything if poison came in."""
        if word.op == n.ICMP and word.value == ops.NE and word.args[0].op == n.PHI and word.args[1] is self.zero:
            return self.test(n.ICMP, word.args.copy(), ops.UGT)
        return self.zero if word.op == n.UNDEF else word

    def lower(self, instruction: Instruction) -> list[Node]:
        op = instruction.op
        if op <= ops.FREM:
            return arithmetic.binary(self, instruction)
        if op <= ops.ADDRSPACECAST:
            return arithmetic.cast(self, instruction)
        if op == ops.GETELEMENTPTR:
            return addresses.element_address(self, instruction)
        if op == ops.LOAD:
            return memory.load(self, instruction)
        if op == ops.CALL:
            callee = instruction.operands[-1]
            if isinstance(callee, Function) and callee.intrinsic:
                return intrinsic(self, instruction, callee)
            if isinstance(callee, InlineAsm):
                return inline_assembly(self, instruction, callee)
            return calls.call(self, instruction)
        if op == ops.ICMP or op == ops.FCMP:
            return arithmetic.compare(self, instruction)
        if op == ops.SELECT:
            return vectors.select(self, instruction)
        if op == ops.EXTRACTELEMENT:
            return vectors.extract_element(self, instruction)
        if op == ops.INSERTELEMENT:
            return vectors.insert_element(self, instruction)
        if op == ops.SHUFFLEVECTOR:
            return vectors.shuffle(self, instruction)
        if op == ops.EXTRACTVALUE:
            return vectors.extract_value(self, instruction)
        if op == ops.INSERTVALUE:
            return vectors.insert_value(self, instruction)
        if op == ops.FNEG:
            return arithmetic.negate(self, instruction)
        if op == ops.FREEZE:
            return [self._frozen(word) for word in self.get(instruction.operands[0])]
        if op == ops.ALLOCA:
            return memory.allocate(self, instruction)
        if op == ops.ATOMICRMW or op == ops.CMPXCHG:
            return memory.atomic(self, instruction)
        if op == ops.STORE:
            memory.store(self, instruction)
        elif op == ops.FENCE:
            memory.fence(self, instruction)
        else:
            raise SourceError("exceptions are not supported on the GPU")
        return NO_NODES
