"""Modules, functions, blocks, instructions, constants and metadata.

Values keep no list of their users. A pass sets `replacement` on the values that it replaces, and calls
`Function.apply_replacements` once.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

from wavec.ir import ops
from wavec.ir.types import PTR, VOID, Type, pointer_type


class Attributes:
    """An attribute set. Sets are shared between their holders: copy one before changing it."""

    def __init__(self) -> None:
        self.keywords: dict[str, str] = {}  # {"nounwind": "", "align": "4", "memory": "argmem: read"}
        self.strings: dict[str, str] = {}  # {"target-cpu": "gfx942", "amdgpu-no-queue-ptr": ""}
        self.pointee: Type | None = None  # the type named by byval, byref, sret or elementtype

    def alignment(self, default: int = 1) -> int:
        return int(self.keywords["align"]) if "align" in self.keywords else default

    def copy(self) -> Attributes:
        made = Attributes()
        made.keywords = self.keywords.copy()
        made.strings = self.strings.copy()
        made.pointee = self.pointee
        return made


class Metadata:
    """Base of metadata strings, wrapped values and nodes."""


class MetadataString(Metadata):
    def __init__(self, text: str) -> None:
        self.text = text


class MetadataValue(Metadata):
    def __init__(self, value: Value) -> None:
        self.value = value


class MetadataNode(Metadata):
    """A tuple `!{...}`, or with `kind` set a specialised node such as `!DILocation(...)`.

    A specialised node keeps its fields as `text`, and in `operands` the node that each `!N` there stands for.
    """

    def __init__(self) -> None:
        self.kind = ""
        self.text = ""
        self.distinct = False
        self.operands: list[Metadata | None] = []


class DebugRecord:
    """`#dbg_value(...)` and its kin."""

    def __init__(self, kind: str, operands: list[Metadata | None]) -> None:
        self.kind = kind
        self.operands = operands


# Shared defaults that save an allocation per instruction. Assign a new list; never add to these.
NO_ATTRIBUTES: Final = Attributes()
NO_BLOCKS: Final[list[Block]] = []
NO_BUNDLES: Final[list[tuple[str, int]]] = []
NO_INDICES: Final[list[int]] = []
NO_METADATA: Final[list[tuple[str, MetadataNode]]] = []


def find_metadata(attachments: list[tuple[str, MetadataNode]], kind: str) -> MetadataNode | None:
    for name, node in attachments:
        if name == kind:
            return node
    return None


class Value:
    def __init__(self, op: i32, type: Type) -> None:
        self.op: i32 = op
        self.type = type
        self.name = ""  # without its sigil; empty for a numbered value
        self.id: i32 = -1  # dense among a function's arguments and instructions, after `Function.number`
        self.replacement: Value | None = None


class Constant(Value):
    """A number, `zeroinitializer` or `null` (CONST_ZERO), undef, poison, an aggregate or a byte string.

    A scalar integer or float zero is a CONST_INT or CONST_FLOAT; `splat` is read as a CONST_AGGREGATE.
    """

    def __init__(self, op: i32, type: Type, bits: int = 0) -> None:
        super().__init__(op, type)
        self.bits = bits  # unsigned; a float's own bit pattern
        self.elements: list[Value] | None = None  # of a CONST_AGGREGATE
        self.data = b""  # of a CONST_BYTES; the text of a CONST_OTHER

    def signed(self) -> int:
        return as_signed(self.bits, self.type.bits)


class ConstantExpression(Value):
    """A constant computed by `instruction`, which stands in no block."""

    def __init__(self, instruction: Instruction) -> None:
        super().__init__(ops.CONST_EXPRESSION, instruction.type)
        self.instruction = instruction


class MetadataOperand(Value):
    """Metadata passed to an intrinsic."""

    def __init__(self, type: Type, metadata: Metadata) -> None:
        super().__init__(ops.METADATA_OPERAND, type)
        self.metadata = metadata


class InlineAsm(Value):
    def __init__(self, text: str, constraints: str, keywords: list[str]) -> None:
        super().__init__(ops.INLINE_ASM, PTR)
        self.text = text
        self.constraints = constraints
        self.keywords = keywords  # sideeffect, alignstack ...

    def has_effects(self) -> bool:
        return "sideeffect" in self.keywords or "~{memory}" in self.constraints


class Argument(Value):
    def __init__(self, type: Type, index: int, attributes: Attributes) -> None:
        super().__init__(ops.ARGUMENT, type)
        self.index = index
        self.attributes = attributes


class CallSite:
    """What a call states beside its operands."""

    def __init__(self) -> None:
        self.convention = ""
        self.attributes = NO_ATTRIBUTES
        self.result_attributes = NO_ATTRIBUTES
        self.argument_attributes: list[Attributes] = []  # one per argument
        # Operand bundles, as tags and operand counts. Their operands stand between the arguments and the callee.
        self.bundles = NO_BUNDLES

    def copy(self) -> CallSite:
        made = CallSite()
        made.convention = self.convention
        made.attributes = self.attributes
        made.result_attributes = self.result_attributes
        made.argument_attributes = self.argument_attributes.copy()
        made.bundles = self.bundles
        return made


class Instruction(Value):
    """Operands stand in the order of the text, but a call's callee comes last.

    br: [] or [condition], with one or two `targets`. switch: [value, *cases], `targets` [default, *destinations].
    phi: one operand per entry of `targets`. store: [value, pointer]. alloca: [] or [count].
    shufflevector: two operands, and the mask in `indices` with -1 for poison.
    """

    def __init__(self, op: i32, type: Type, operands: list[Value]) -> None:
        super().__init__(op, type)
        self.operands = operands
        self.block: Block | None = None
        self.flags: i32 = 0
        self.predicate: i32 = 0  # of a comparison; an atomicrmw's operation
        self.align = 0  # in bytes; never 0 on an instruction that touches memory
        self.source_type = VOID  # getelementptr's element type, alloca's allocated type, a call's function type
        self.targets = NO_BLOCKS
        self.indices = NO_INDICES
        self.ordering: i32 = ops.NOT_ATOMIC
        self.failure_ordering: i32 = ops.NOT_ATOMIC
        self.scope = ""  # syncscope; empty for the system
        self.call: CallSite | None = None
        self.metadata = NO_METADATA
        self.position: i32 = -1  # byte offset in the source, for errors and reports

    def callee(self) -> Function | None:
        """The function that a direct call names."""
        if self.op != ops.CALL:
            return None
        last = self.operands[-1]
        return last if isinstance(last, Function) else None

    def intrinsic(self) -> str:
        """`Function.intrinsic` of the callee, or "" if this calls no intrinsic."""
        callee = self.callee()
        return "" if callee is None else callee.intrinsic

    def is_plain(self) -> bool:
        """Neither atomic nor volatile."""
        return self.ordering == ops.NOT_ATOMIC and not self.flags & ops.VOLATILE

    def may_write(self) -> bool:
        """Or order other accesses."""
        if self.op == ops.CALL:
            callee = self.callee()
            return callee is None or callee.attributes.keywords.get("memory") != "none"
        return self.op > ops.LOAD or (self.op == ops.LOAD and not self.is_plain())


class Block:
    def __init__(self, name: str = "") -> None:
        self.name = name
        self.instructions: list[Instruction] = []  # phis first, the terminator last
        self.index: i32 = -1  # place in the function, after `Function.number`

    def successors(self) -> list[Block]:
        return self.instructions[-1].targets


class GlobalValue(Value):
    def __init__(self, op: int, name: str, value_type: Type, addrspace: int) -> None:
        super().__init__(op, pointer_type(addrspace))
        self.name = name
        self.value_type = value_type
        self.linkage = "external"
        self.visibility = ""
        self.section = ""
        self.align = 0  # 0 where none is stated
        self.attributes = NO_ATTRIBUTES
        self.metadata = NO_METADATA
        self.position = -1
        self.numbered = False  # written `@0`; `name` is then one made up for its symbol
        self.dso_local = False
        self.unnamed_addr = ""  # or "unnamed_addr", "local_unnamed_addr"
        self.comdat = ""
        self.storage = ""  # "dllexport", "thread_local(initialexec)" ..., carried as text
        self.properties: list[str] = []  # `partition "p"`, `code_model "small"`, `gc "g"` ..., carried as text

    def is_local(self) -> bool:
        return self.linkage in ("internal", "private")

    def is_replaceable(self) -> bool:
        """Whether the linker may choose a definition that does something else."""
        return self.linkage in ("weak", "linkonce", "common", "extern_weak")


class GlobalVariable(GlobalValue):
    def __init__(self, name: str, value_type: Type, addrspace: int) -> None:
        super().__init__(ops.GLOBAL_VARIABLE, name, value_type, addrspace)
        self.initializer: Value | None = None
        self.constant = False
        self.externally_initialized = False


class GlobalAlias(GlobalValue):
    def __init__(self, name: str, value_type: Type, aliasee: Value) -> None:
        super().__init__(ops.GLOBAL_ALIAS, name, value_type, aliasee.type.addrspace)
        self.aliasee = aliasee
        self.ifunc = False


class Function(GlobalValue):
    """A definition, or with no blocks a declaration. `value_type` is its function type."""

    def __init__(self, name: str, value_type: Type, addrspace: int = 0) -> None:
        super().__init__(ops.FUNCTION, name, value_type, addrspace)
        self.convention = ""  # "amdgpu_kernel", "fastcc" ...; empty for C
        self.result_attributes = NO_ATTRIBUTES
        self.arguments: list[Argument] = []
        self.blocks: list[Block] = []
        self.intrinsic = intrinsic_name(name)
        self.header_constants: dict[str, Value] = {}  # "prefix", "prologue", "personality"
        self.debug_records: dict[Instruction, list[DebugRecord]] = {}  # by the instruction that they precede

    def is_kernel(self) -> bool:
        return self.convention in ("amdgpu_kernel", "spir_kernel")

    def number(self) -> int:
        """Set `Value.id`, `Instruction.block` and `Block.index`; return the number of values."""
        count: i32 = 0
        for argument in self.arguments:
            argument.id = count
            count += 1
        for index, block in enumerate(self.blocks):
            block.index = index
            for instruction in block.instructions:
                instruction.id = count
                instruction.block = block
                count += 1
        return count

    def release(self) -> None:
        """Empty the blocks. That breaks their cycles, so they are freed at once and not by the collector."""
        for block in self.blocks:
            for instruction in block.instructions:
                if instruction.op != ops.PHI:
                    break
                instruction.operands = []
            block.instructions = []

    def apply_replacements(self) -> None:
        """Drop every replaced instruction, and point its users at the replacement."""
        for block in self.blocks:
            block.instructions = [kept for kept in block.instructions if kept.replacement is None]
            for instruction in block.instructions:
                operands = instruction.operands
                for i, operand in enumerate(operands):
                    if operand.replacement is not None:
                        operands[i] = resolve(operand)


def resolve(value: Value) -> Value:
    """The value that stands for this one after all replacements."""
    while value.replacement is not None:
        value = value.replacement
    return value


def as_signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> (width - 1) else bits


def constant_integer(value: Value) -> int:
    """A constant integer's bits, else -1."""
    return value.bits if value.op == ops.CONST_INT and isinstance(value, Constant) else -1


def is_undefined(value: Value) -> bool:
    return value.op == ops.UNDEF or value.op == ops.POISON


def computation(value: Value) -> Instruction | None:
    """The instruction that computes a value, be it in a block or in a constant expression."""
    if isinstance(value, ConstantExpression):
        return value.instruction
    return value if isinstance(value, Instruction) else None


def intrinsic_name(symbol: str) -> str:
    """An intrinsic's name without `llvm.` and its overloaded types: "amdgcn.readlane". Else ""."""
    if not symbol.startswith("llvm."):
        return ""
    parts = symbol[5:].split(".")
    while len(parts) > 1 and _is_type_suffix(parts[-1]):
        parts.pop()
    return ".".join(parts)


def _is_type_suffix(part: str) -> bool:
    if part in ("half", "bfloat", "float", "double") or part.startswith("bf16"):
        return True
    return len(part) > 1 and part[0] in "ifpv" and part[1].isdigit()


class Module:
    def __init__(self) -> None:
        self.source_filename = ""
        self.triple = ""
        self.processor = ""  # named by a triple such as "amdgpu9.42-amd-amdhsa", which is read as "amdgcn-amd-amdhsa"
        self.datalayout = ""
        self.assembly: list[str] = []  # the lines of `module asm`
        self.structs: list[Type] = []  # the named ones
        self.comdats: dict[str, str] = {}  # selection kinds by name
        self.variables: list[GlobalVariable] = []
        self.aliases: list[GlobalAlias] = []
        self.functions: list[Function] = []
        self.named_metadata: dict[str, list[MetadataNode]] = {}
        self.has_flat_allocas = False  # the reader's note to `upgrade_module`, which spares it a search
