"""Seeded random programs with every kind of control flow, as LLVM IR and as a reference run in Python.

A program is a graph of blocks that assign to variables. A variable's first letter gives its type. The `u`
variables are only computed from each other, so they stay uniform until divergent control flow makes them differ.
Every cycle spends a counter of its own, so every program ends.

To see one: python tests/execution/random_programs.py SEED
"""

import random
import sys
from dataclasses import dataclass, field
from functools import partial

import numpy as np

WORD = (1 << 32) - 1
TYPES = {"u": "i32", "n": "i32", "d": "i32", "q": "i64", "b": "i1", "f": "float", "v": "<2 x i32>"}
CELLS = 8  # words of output for each thread
TABLE = 64  # words of input
ARRAYS = [16, 32, 64]  # bytes of private arrays; the first has constant offsets only


def signed(word):
    return word - (word >> 31 << 32)


# Kinds of the result and the operands, IR, and meaning. `w` is a `d` or `u`, and `k` a constant below 32.
# In IR, {0} is the result, and {0}.x a temporary.
UNIFORM_OPERATIONS = [
    ("uuu", "{0}.x = mul i32 {1}, 69069; {0} = add i32 {0}.x, {2}", lambda a, b: (a * 69069 + b) & WORD),
    ("uuuk", "{0}.x = lshr i32 {1}, {3}; {0} = xor i32 {0}.x, {2}", lambda a, b, k: a >> k ^ b),
    ("uuk", "{0} = add i32 {1}, {2}", lambda a, k: (a + k) & WORD),
    ("uk", "{0} = add i32 {1}, 0", lambda k: k),
    ("buu", "{0} = icmp ult i32 {1}, {2}", lambda a, b: a < b),
]
OPERATIONS = UNIFORM_OPERATIONS + [
    ("dww", "{0}.x = mul i32 {1}, 1664525; {0} = add i32 {0}.x, {2}", lambda a, b: (a * 1664525 + b) & WORD),
    ("dwdk", "{0}.x = lshr i32 {1}, {3}; {0} = xor i32 {0}.x, {2}", lambda a, b, k: a >> k ^ b),
    ("ddw", "{0} = sub i32 {1}, {2}", lambda a, b: (a - b) & WORD),
    ("dbww", "{0} = select i1 {1}, i32 {2}, i32 {3}", lambda c, a, b: a if c else b),
    ("ddb", "{0}.x = zext i1 {2} to i32; {0} = add i32 {1}, {0}.x", lambda a, c: (a + c) & WORD),
    ("dq", "{0}.x = lshr i64 {1}, 19; {0} = trunc i64 {0}.x to i32", lambda a: a >> 19 & WORD),
    ("dv", "{0} = extractelement <2 x i32> {1}, i32 1", lambda v: v[1]),
    ("bww", "{0} = icmp slt i32 {1}, {2}", lambda a, b: signed(a) < signed(b)),
    ("bbb", "{0} = xor i1 {1}, {2}", lambda a, b: a != b),
    ("bbb", "{0} = and i1 {1}, {2}", lambda a, b: a and b),
    ("bk", "{0} = icmp ult i32 {1}, 16", lambda k: k < 16),
    ("bff", "{0} = fcmp olt float {1}, {2}", lambda a, b: a < b),
    ("bqq", "{0} = icmp ugt i64 {1}, {2}", lambda a, b: a > b),
    ("qqw", "{0}.x = sext i32 {2} to i64; {0} = add i64 {1}, {0}.x", lambda a, b: (a + signed(b)) % 2**64),
    ("qqq", "{0}.x = shl i64 {1}, 7; {0} = xor i64 {0}.x, {2}", lambda a, b: (a << 7) % 2**64 ^ b),
    (
        "ffw",
        "{0}.x = and i32 {2}, 255; {0}.y = uitofp i32 {0}.x to float; {0} = fsub float {0}.y, {1}",
        lambda a, b: (b & 255) - a,  # whole numbers that stay small, so exact
    ),
    ("vvw", "{0} = insertelement <2 x i32> {1}, i32 {2}, i32 0", lambda v, a: (a, v[1])),
    (
        "vvv",
        "{0}.x = shufflevector <2 x i32> {1}, <2 x i32> {2}, <2 x i32> <i32 3, i32 0>; {0} = add <2 x i32> {0}.x, {1}",
        lambda a, b: ((b[1] + a[0]) & WORD, (a[0] + a[1]) & WORD),
    ),
]
BIT_TEST = ("{0}.x = lshr i32 {1}, {2}; {0} = trunc i32 {0}.x to i1", lambda a, k: bool(a >> k & 1))
LOW_BITS = ("{0} = and i32 {1}, {2}", lambda a, k: a & k)
ADD = ("{0} = add i32 {1}, {2}", lambda a, k: (a + k) & WORD)
LESS = ("{0} = icmp slt i32 {1}, {2}", lambda a, b: signed(a) < signed(b))

# How a variable starts from a word, and how it is turned into one.
FROM_WORD = {
    "q": ("{0}.x = zext i32 {1} to i64; {0} = mul i64 {0}.x, 4294967311", lambda a: a * 4294967311 % 2**64),
    "b": ("{0} = icmp slt i32 {1}, 0", lambda a: a >> 31 == 1),
    "f": ("{0}.x = lshr i32 {1}, 24; {0} = uitofp i32 {0}.x to float", lambda a: a >> 24),
    "v": ("{0} = insertelement <2 x i32> <i32 5, i32 7>, i32 {1}, i32 1", lambda a: (5, a)),
}
TO_WORD = {
    "q": (
        "{0}.x = lshr i64 {1}, 32; {0}.y = add i64 {0}.x, {1}; {0} = trunc i64 {0}.y to i32",
        lambda a: ((a >> 32) + a) & WORD,
    ),
    "b": ("{0} = zext i1 {1} to i32", int),
    "f": ("{0} = fptosi float {1} to i32", lambda a: a & WORD),
    "v": (
        "{0}.x = extractelement <2 x i32> {1}, i32 0; {0}.y = extractelement <2 x i32> {1}, i32 1; "
        "{0} = xor i32 {0}.x, {0}.y",
        lambda v: v[0] ^ v[1],
    ),
}
MIX = OPERATIONS[len(UNIFORM_OPERATIONS)][1:]
CELL_ADDRESS = "{0}.x = getelementptr i32, ptr addrspace(1) %cells, i32 {1}; "
TABLE_LOAD = (
    f"{{0}}.x = and i32 {{1}}, {TABLE - 1}; {{0}}.y = getelementptr i32, ptr addrspace(1) %table, i32 {{0}}.x; "
    "{0} = load i32, ptr addrspace(1) {0}.y"
)


@dataclass(eq=False)
class Block:
    name: str
    steps: list = field(default_factory=list)  # variable, IR, meaning, operands (variables or numbers)
    chooser: str | None = None  # the variable that a branch or switch tests
    cases: list | None = None  # of a switch
    targets: list = field(default_factory=list)  # as in LLVM; with none, the block returns


class Memory:
    """What one thread sees. The generated steps refer to it, so one object serves all threads in turn."""

    table = ()
    cells = ()
    arrays = ()

    def exchange(self, cell, value):
        old, self.cells[cell] = self.cells[cell], value
        return old

    def access(self, array, size, stores, stride, index, value):
        """Stores the value's low bytes, or loads."""
        offset = stride * index
        if stores:
            self.arrays[array][offset : offset + size] = value.to_bytes(4, "little")[:size]
        return int.from_bytes(self.arrays[array][offset : offset + size], "little")


class Function:
    """Takes a divergent and a uniform word, and returns a hash of all its variables."""

    def __init__(self, rng, memory, name, size, width, callees=(), arrays=False):
        self.arrays = arrays
        self.rng, self.memory, self.name, self.callees = rng, memory, name, callees
        self.budget = size
        self.blocks, self.loops = [], []
        self.counters = 0
        counts = {"u": 3 + width // 2, "d": 3 + width, "q": 1 + width // 8, "b": 3, "f": 2, "v": 1}
        self.pool = {kind: [f"{kind}{i}" for i in range(count)] for kind, count in counts.items()}
        self.pool["w"] = self.pool["d"] + self.pool["u"]
        self.block = self.new_block()
        self.exit = Block("exit")
        self.start_variables()
        while self.budget > 0:
            self.statement(0)
        self.jump(self.exit)
        self.blocks.append(self.exit)
        self.block = self.exit
        self.hash_variables()

    def new_block(self):
        self.blocks.append(Block(f"at{len(self.blocks)}"))
        return self.blocks[-1]

    def assign(self, variable, operation, *operands):
        self.block.steps.append((variable, *operation, operands))
        return variable

    def jump(self, target):
        self.block.targets = [target]

    def branch(self, condition, if_true, if_false):
        self.block.chooser, self.block.targets = condition, [if_true, if_false]

    def pick(self, kind):
        return self.rng.randrange(32) if kind == "k" else self.rng.choice(self.pool[kind])

    def own_variables(self):
        return [variable for kind in "udqbfv" for variable in self.pool[kind]]

    def start_variables(self):
        for variable in self.own_variables():
            source = "u.seed" if variable[0] == "u" or variable == "b0" else "d.seed"
            self.assign(source, MIX, source, self.rng.getrandbits(31))
            self.assign(variable, FROM_WORD.get(variable[0], ADD), source, *[0] * (variable[0] in "ud"))

    def hash_variables(self):
        for variable in self.own_variables():
            word = variable if variable[0] in "ud" else self.assign("d.word", TO_WORD[variable[0]], variable)
            self.assign("d.seed", MIX, "d.seed", word)

    def condition(self):
        kind = self.rng.choice("uuddb")
        return self.pick("b") if kind == "b" else self.assign("b.test", BIT_TEST, self.pick(kind), self.pick("k"))

    def work(self):
        rng, memory = self.rng, self.memory
        for _ in range(rng.choice([0, 1, 1, 2, 4])):
            choice = rng.random()
            if self.arrays and rng.random() < 0.5:
                self.access_array()
            elif choice < 0.12:
                text = CELL_ADDRESS + "{0} = load i32, ptr addrspace(1) {0}.x; store i32 {2}, ptr addrspace(1) {0}.x"
                self.assign(self.pick("d"), (text, memory.exchange), rng.randrange(CELLS), self.pick("w"))
            elif choice < 0.22:
                kind = rng.choice("ud")
                self.assign(self.pick(kind), (TABLE_LOAD, lambda i: memory.table[i % TABLE]), self.pick(kind))
            elif choice < 0.3 and self.callees:
                callee = rng.choice(self.callees)
                text = f"{{0}} = call i32 @{callee.name}(ptr addrspace(1) %table, ptr addrspace(1) %cells, "
                self.assign(self.pick("d"), (text + "i32 {1}, i32 {2})", callee.run), self.pick("d"), self.pick("u"))
            else:
                kinds, *operation = rng.choice(OPERATIONS)
                self.assign(self.pick(kinds[0]), operation, *map(self.pick, kinds[1:]))

    def access_array(self):
        rng = self.rng
        array, size, stores = rng.randrange(len(ARRAYS)), rng.choice([4, 4, 4, 2, 1]), rng.random() < 0.5
        if array and rng.random() < 0.5:
            counter = self.loops[-1][2] if self.loops else self.pick("w")
            index = self.assign("d.index", LOW_BITS, rng.choice([counter, self.pick("w")]), ARRAYS[array] // 4 - 1)
            stride = 4
        else:
            index, stride = rng.randrange(16 // size), size
        type = f"i{8 * size}"
        narrow, widen = ("bitcast", "bitcast") if size == 4 else ("trunc", "zext")
        text = f"{{0}}.at = getelementptr i{8 * stride}, ptr %array{array}, i32 {{1}}; "
        if stores:
            text += f"{{0}}.x = {narrow} i32 {{2}} to {type}; store {type} {{0}}.x, ptr {{0}}.at; "
        text += f"{{0}}.y = load {type}, ptr {{0}}.at; {{0}} = {widen} {type} {{0}}.y to i32"
        self.assign("d.word", (text, partial(self.memory.access, array, size, stores, stride)), index, self.pick("w"))
        self.assign("d.seed", MIX, "d.seed", "d.word")

    def body(self, block, depth, after):
        self.block = block
        self.work()
        for _ in range(self.rng.choice([0, 1, 1, 2])):
            if self.budget > 0 and depth < 5:
                self.statement(depth + 1)
        self.jump(after)

    def statement(self, depth):
        self.budget -= 1
        kinds = [self.choice] * 4 + [self.switch, self.escape, self.escape]
        if len(self.loops) < 3:
            kinds += [self.loop] * 3 + [self.tangle]
        after = self.new_block()
        self.rng.choice(kinds)(depth, after)
        self.block = after
        self.work()

    def choice(self, depth, after):
        arms = [self.new_block(), self.new_block() if self.rng.random() < 0.5 else after]
        self.rng.shuffle(arms)
        self.branch(self.condition(), *arms)
        for arm in arms:
            if arm is not after:
                self.body(arm, depth, after)

    def switch(self, depth, after):
        rng = self.rng
        arms = [self.new_block() for _ in range(rng.randint(1, 4))]
        self.block.chooser = self.assign("d.case", LOW_BITS, self.pick(rng.choice("ud")), 7)
        self.block.cases = rng.sample(range(-1, 8), rng.randint(1, 8))
        self.block.targets = [rng.choice([*arms, after]) for _ in range(len(self.block.cases) + 1)]
        for place, arm in enumerate(arms):
            self.body(arm, depth + 1, rng.choice([after, after, *arms[place + 1 :]]))

    def escape(self, depth, after):
        """A return, or a break or continue of any loop around."""
        way_out = self.new_block()
        self.branch(self.condition(), way_out, after)
        self.block = way_out
        self.work()
        if self.loops and self.rng.random() < 0.85:
            self.jump(self.rng.choice(self.rng.choice(self.loops)[:2]))
        elif self.rng.random() < 0.5:
            self.jump(self.exit)
        else:
            self.assign("d.seed", MIX, self.pick("d"), self.pick("w"))

    def counter(self):
        """A counter from zero, and its bound: a constant, a uniform or a divergent one."""
        self.counters += 1
        counter = self.assign(f"n{self.counters}", ADD, 0, 0)
        kind = self.rng.choice("kud")
        if kind == "k":
            return counter, self.rng.randint(1, 4)
        return counter, self.assign(f"n{self.counters}.bound", LOW_BITS, self.pick(kind), 3)

    def count(self, counter, bound, again, done):
        self.branch(self.assign("b.test", LESS, self.assign(counter, ADD, counter, 1), bound), again, done)

    def loop(self, depth, after):
        counter, bound = self.counter()
        top, test = self.new_block(), self.new_block()
        self.jump(self.rng.choice([top, test]))
        self.loops.append((test, after, counter))
        self.body(top, depth, test)
        self.loops.pop()
        self.block = test
        self.assign(self.pick("u"), MIX, self.pick("u"), counter)
        self.count(counter, bound, top, after)

    def tangle(self, depth, after):
        """An arbitrary graph, which is often irreducible."""
        rng = self.rng
        counter, bound = self.counter()
        nodes = [self.new_block() for _ in range(rng.randint(2, 5))]
        self.branch(self.condition(), *rng.sample(nodes, 2))
        self.loops.append((after, after, counter))
        for place, node in enumerate(nodes):
            end = self.new_block()
            self.body(node, depth + 2, end)
            self.block = end
            onward = [*nodes[place + 1 :], after]
            if rng.random() < 0.6:
                self.count(counter, bound, rng.choice(nodes[: place + 1]), rng.choice(onward))
            else:
                self.branch(self.condition(), rng.choice(onward), rng.choice(onward))
        self.loops.pop()

    def run(self, divergent, uniform):
        values = {"d.seed": divergent, "u.seed": uniform}
        block = self.blocks[0]
        while True:
            for variable, _, meaning, operands in block.steps:
                values[variable] = meaning(*[values.get(operand, operand) for operand in operands])
            if not block.targets:
                return values["d.seed"]
            if block.cases is not None:
                block = dict(zip(block.cases, block.targets[1:])).get(values[block.chooser], block.targets[0])
            else:
                block = block.targets[block.chooser is not None and not values[block.chooser]]

    def live_variables(self):
        """For each block, the variables that are read before they are assigned."""
        live = {block: set() for block in self.blocks}
        changed = True
        while changed:
            changed = False
            for block in reversed(self.blocks):
                found = {block.chooser or "d.seed"}.union(*[live[target] for target in block.targets])
                for variable, _, _, operands in reversed(block.steps):
                    found = found - {variable} | {operand for operand in operands if isinstance(operand, str)}
                changed = changed or found != live[block]
                live[block] = found
        return live

    def text(self, in_memory):
        """The body: with a phi for each live variable in each block, or as an unoptimised compiler writes it."""
        reachable = [self.blocks[0]]
        for block in reachable:
            reachable += [target for target in dict.fromkeys(block.targets) if target not in reachable]
        live = self.live_variables()
        writers = {block: _BlockWriter(block, live[block], in_memory) for block in reachable}
        lines = ["br label %at0"]
        if in_memory:
            variables = sorted({step[0] for block in self.blocks for step in block.steps})
            lines[:0] = [f"%{variable} = alloca {TYPES[variable[0]]}, addrspace(5)" for variable in variables]
            lines[-1:-1] = [f"store i32 %at0.{seed}, ptr addrspace(5) %{seed}" for seed in ("d.seed", "u.seed")]
        for block in filter(writers.__contains__, self.blocks):
            lines.append(f"{block.name}:")
            preds = [pred for pred in reachable for target in pred.targets if target is block]
            for variable in sorted(live[block]) if preds and not in_memory else ():
                entries = ", ".join(f"[ {writers[pred].names[variable]}, %{pred.name} ]" for pred in preds)
                lines.append(f"%{block.name}.{variable} = phi {TYPES[variable[0]]} {entries}")
            lines += writers[block].lines
        return "\n".join(line if line.endswith(":") else "  " + line for line in lines)


class _BlockWriter:
    def __init__(self, block, live, in_memory):
        self.prefix, self.in_memory = f"%{block.name}.", in_memory
        self.names = {variable: self.prefix + variable for variable in live}
        self.lines = []
        for variable, text, _, operands in block.steps:
            operands = [self.read(operand) for operand in operands]
            name = self.names[variable] = f"{self.prefix}{len(self.lines)}"
            self.lines += text.format(name, *operands).split("; ")
            if in_memory:
                self.lines.append(f"store {TYPES[variable[0]]} {name}, ptr addrspace(5) %{variable}")
        labels = [f"label %{target.name}" for target in block.targets]
        if block.cases is not None:
            cases = " ".join(f"i32 {case}, {label}" for case, label in zip(block.cases, labels[1:]))
            self.lines.append(f"switch i32 {self.read(block.chooser)}, {labels[0]} [ {cases} ]")
        elif block.chooser:
            self.lines.append(f"br i1 {self.read(block.chooser)}, {labels[0]}, {labels[1]}")
        else:
            self.lines.append(f"br {labels[0]}" if labels else f"ret i32 {self.read('d.seed')}")

    def read(self, operand):
        if not isinstance(operand, str) or not self.in_memory:
            return self.names.get(operand, operand)
        name = f"{self.prefix}{len(self.lines)}"
        self.lines.append(f"{name} = load {TYPES[operand[0]]}, ptr addrspace(5) %{operand}")
        return name


class Program:
    """The kernel @k(table, results, uniform word). Each thread's row of results is its cells, then its hash."""

    def __init__(self, seed, size=10, width=0, calls=False, in_memory=False, arrays=False, attributes=""):
        rng = random.Random(seed)
        self.memory = Memory()
        self.table = [rng.getrandbits(32) for _ in range(TABLE)]
        self.uniform = rng.getrandbits(32)
        self.attributes, self.in_memory = attributes, in_memory
        self.helpers = [Function(rng, self.memory, f"helper{i}", 2, 0) for i in range(2 * calls)]
        self.main = Function(rng, self.memory, "main", size, width, self.helpers, arrays)

    @property
    def ir(self):
        in_memory = self.in_memory
        signature = "(ptr addrspace(1) %table, ptr addrspace(1) %cells, i32 %at0.d.seed, i32 %at0.u.seed)"
        helpers = "".join(
            f"define internal i32 @{helper.name}{signature} {'noinline' * (i == 0)} {{\n{helper.text(in_memory)}\n}}\n"
            for i, helper in enumerate(self.helpers)
        )
        body = self.main.text(in_memory).replace("ret i32 ", "RETURN ")
        lines = [
            f"  store i32 {line.split()[1]}, ptr addrspace(1) %hash\n  ret void" if "RETURN" in line else line
            for line in body.splitlines()
        ]
        for array, size in enumerate(ARRAYS if self.main.arrays else ()):
            lines[:0] = [
                f"  %array{array} = alloca [{size} x i8], align 4",
                f"  call void @llvm.memset.p0.i32(ptr align 4 %array{array}, i8 3, i32 {size}, i1 false)",
            ]
        return f"""{helpers}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %table, ptr addrspace(1) %out, i32 %at0.u.seed) #0 {{
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %at0.d.seed = mul i32 %tid, 506952113
  %cells = getelementptr [{CELLS + 1} x i32], ptr addrspace(1) %out, i32 %tid
  %hash = getelementptr i32, ptr addrspace(1) %cells, i32 {CELLS}
{chr(10).join(lines)}
}}
attributes #0 = {{ nounwind {self.attributes} }}
"""

    def arguments(self, threads):
        return [np.array(self.table, np.uint32), np.zeros((threads, CELLS + 1), np.uint32), np.uint32(self.uniform)]

    def expected(self, threads):
        rows = []
        self.memory.table = self.table
        for thread in range(threads):
            self.memory.cells = [0] * CELLS
            self.memory.arrays = [bytearray([3] * size) for size in ARRAYS]
            result = self.main.run(thread * 506952113 & WORD, self.uniform)
            rows.append([*self.memory.cells, result])
        return np.array(rows, np.uint32)


if __name__ == "__main__":
    print(Program(int(sys.argv[1])).ir)
