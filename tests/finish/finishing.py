"""Assembly text in, assembly text out, for the passes after register assignment.

Instructions are separated by semicolons. `L1:` starts a block. A memory instruction or `fence` may be followed by
`!` and words that describe its access: an ordering, a scope, `global`, `volatile`, `nontemporal` or `async`.
"""

from wavec.codegen import machine
from wavec.codegen.context import FunctionContext, KernelEntry, Options
from wavec.codegen.emit import function_text
from wavec.codegen.finish.branches import link_blocks
from wavec.codegen.finish.pipeline import FINISH_PASSES
from wavec.codegen.machine import Access, Inst, MachineBlock, MachineFunction
from wavec.ir import ops, types
from wavec.ir.values import Function
from wavec.isa import instruction
from wavec.isa.assembler import parse_instruction
from wavec.isa.table import instruction_set
from wavec.target.processors import find_target

PSEUDO_OPCODES = {"fence": machine.FENCE, "mark": machine.ASYNC_MARK, "wait_marks": machine.ASYNC_WAIT}
FIELDS = (
    "form dst dst2 src0 src1 src2 src3 literal offset offset1 neg abs op_sel op_sel_hi clamp omod cache addressing "
    "control pair"
).split()


def parse_access(op, words):
    kinds = {instruction.DS: machine.LDS_MEMORY, instruction.GLOBAL: machine.GLOBAL_MEMORY}
    access = Access(kinds.get(op.format, machine.ANY_MEMORY))
    for word in words:
        if word in ("volatile", "nontemporal"):
            setattr(access, word, True)
        elif word == "global":
            access.memory = machine.GLOBAL_MEMORY
        elif word == "async":
            access.asynchronous = True
        elif word.startswith("scope"):
            access.alias_scopes = (int(word[5:]),)
        elif word.startswith("noalias"):
            access.noalias = int(word[7:])
        elif word in ("wavefront", "workgroup", "agent", "system"):
            access.scope = getattr(machine, word.upper())
        else:
            access.ordering = getattr(ops, word.upper())
    return access


def parse_inst(isa, line, labels):
    text, described, words = line.partition("!")
    name, _, operands = text.strip().partition(" ")
    if name in PSEUDO_OPCODES:
        inst = Inst(PSEUDO_OPCODES[name])
        inst.offset = int(operands or 0)
    elif operands in labels:
        inst = Inst(isa.get(name))
        inst.target = labels[operands]
    else:
        parsed = parse_instruction(isa, text)
        inst = Inst(parsed.op)
        for field in FIELDS:
            setattr(inst, field, getattr(parsed, field))
    if described:
        inst.access = parse_access(inst.op, words.split())
    return inst


def parse_function(processor, text, wave=None, features="", kernel=True):
    target = find_target(processor, wave, features)
    context = FunctionContext(Function("f", types.VOID), target, instruction_set(target), Options())
    context.entry = KernelEntry() if kernel else None
    function = MachineFunction(context)
    lines = [line.strip() for line in text.replace(": ", ":;").split(";") if line.strip()]
    labels = {line[:-1]: MachineBlock() for line in lines if line.endswith(":")}
    blocks = function.blocks = [] if lines[0].endswith(":") else [MachineBlock()]
    for line in lines:
        if line.endswith(":"):
            blocks.append(labels[line[:-1]])
            continue
        inst = parse_inst(context.isa, line, labels)
        if blocks[-1].insts and blocks[-1].insts[-1].target and not inst.target:
            blocks.append(MachineBlock())
        blocks[-1].insts.append(inst)
    link_blocks(blocks)
    return function


def run_passes(function, names=None):
    """The named passes, or all of them."""
    for name, run in FINISH_PASSES:
        if names is None or name == "describe" or name in names.split():
            run(function)
    return function


def lines_of(function):
    return [" ".join(line.split()) for line in function_text(function, "L") if line.startswith("\t")]


def check(processor, names, expected, **options):
    """Removes the instructions in braces, runs the passes, and expects exactly those to come back."""
    lines = [line.strip() for line in expected.replace(": ", ":;").split(";")]
    given = parse_function(processor, ";".join(line for line in lines if line[0] != "{"), **options)
    kept = [line.strip("{}").partition("!")[0] for line in lines if line.split()[0] not in PSEUDO_OPCODES]
    found = lines_of(run_passes(given, names))
    assert found == lines_of(parse_function(processor, ";".join(kept), **options)), "\n".join(found)
