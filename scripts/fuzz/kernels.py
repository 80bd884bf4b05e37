"""Makes a well-defined kernel from a seed."""

from __future__ import annotations

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from fuzz import arithmetic, masking, memory
from fuzz.graphs import Graph, Node
from fuzz.memory import FLAT, GLOBAL, LDS, PRIVATE, WINDOW, offset
from fuzz.strides import Stride
from fuzz.values import I32, Style, Type, Value, Writer, random_constant, splat
from wavec.ir import cfg
from wavec.target.processors import find_target

MACHINES = [
    *[(name, 64) for name in "gfx600 gfx700 gfx803 gfx900 gfx906 gfx908 gfx90a gfx942 gfx942 gfx950".split()],
    *[(name, 32) for name in "gfx1010 gfx1030 gfx1100 gfx1100 gfx1151 gfx1200 gfx1201".split()],
    *[(name, 64) for name in "gfx1010 gfx1030 gfx1100 gfx1201".split()],
]
OUTPUT_BYTES = 2048  # for each lane
FUEL = 3  # jumps back, beyond those of counted loops
_ELEMENTS = "i32 i32 i64 i64 i16 i16 i8 i8 i1 float float half half double bfloat".split()
_BUFFERS = "ptr addrspace(1) %out, ptr addrspace(1) %in"


@dataclass(frozen=True)
class Setting:
    """How a kernel is compiled and launched."""

    target: str
    wave: int
    opt_level: int
    atomic_strategy: str
    groups: int
    threads: int


@dataclass(frozen=True)
class Signature:
    name: str
    result: Type
    parameters: list[Type]


def _random_type(rng: random.Random) -> Type:
    if rng.random() < 0.08:
        return Type(f"i{rng.choice([2, 7, 12, 24, 31, 33, 40, 48, 63, 65, 96, 128])}", rng.choice([1, 1, 1, 1, 2]))
    return Type(rng.choice(_ELEMENTS), rng.choice([1] * 10 + [2, 2, 2, 3, 4, 4, 5, 8]))


class Function:
    """Fills a graph with statements. A few variables, such as the hash of all results, get phis wherever needed."""

    def __init__(self, module: Module, pool: list[Value], result: Type | None, size: int) -> None:
        rng = self.rng = module.rng
        self.module, self.result = module, result
        self.w = w = Writer(rng, module.style)
        w.pool = pool
        jumps = rng.choice([0, 0, 1, 2, size // 2])
        self.graph = Graph(rng, rng.choice([0, 1, size // 2, size]), jumps)
        self.is_structured = not jumps
        self.variables = {name: splat(I32, 0) for name in ["hash", "fuel", *map(str, range(self.graph.counters))]}
        self.strides = {at: Stride(w) for at in range(self.graph.counters) if self.is_structured and w.chance(0.6)}
        for at, stride in self.strides.items():
            self.variables |= {f"moving{at}": stride.first, f"step{at}": splat(stride.type, 0)}
        count = rng.choice([0, 0, 0, 1, 3, 1 if module.small else 12])
        # These start without a value, and are read only where the variable "assigned" says that they have one.
        blank = rng.choice(["undef", "poison"])
        self.late = {f"late{at}": Value(rng.choice(w.style.types), blank) for at in range(count)}
        self.variables |= self.late | {"assigned": splat(I32, 0)}
        self.windows: list[Value] = []  # of a kernel: those of the first lane of the work-group
        self._statements = module.scale * rng.choice([6, 15, 25, 40]) / len(self.graph.nodes) + 1
        self._phis: list[tuple[Node, Value, str]] = []  # with the variable's name, if it is one's
        self._ends: dict[Node, tuple[list[Value], dict[str, Value]]] = {}
        self._last_labels: dict[int, str] = {}
        self._lines: dict[Node, list[str]] = {}

    def text(self, finish: Callable[[], None] = lambda: None) -> str:
        nodes, w = self.graph.nodes, self.w
        successors = [[target.index for target in node.targets] for node in nodes]
        predecessors, dominators = cfg.predecessors(successors), cfg.Dominators(successors)
        for index in dominators.order:
            node = nodes[index]
            if index:
                pool, variables = self._ends[nodes[dominators.idom[index]]]
                w.lines, w.pool, self.variables = [], pool.copy(), variables.copy()
            w.label = f"b{index}"
            first = len(w.pool) if index else 0
            if len(set(predecessors[index])) > 1:
                self._open_phis(node)
            self._fill(node, first)
            if not node.targets:
                finish()
            self._terminate(node)
            self._ends[node], self._lines[node] = (w.pool, self.variables), w.lines
            self._last_labels[index] = w.label
        return self._joined(predecessors)

    def _open_phis(self, node: Node) -> None:
        w = self.w
        for name, value in self.variables.items():
            self.variables[name] = w.fresh(value.type, value.uniform)
            self._phis.append((node, self.variables[name], name))
        for model in self.rng.choices(w.pool, k=self.rng.choice([0, 1, 2, 4, self.module.pressure // 4])):
            w.pool.append(w.fresh(model.type, model.uniform))
            self._phis.append((node, w.pool[-1], ""))
        w.pool += [value for name, value in self.variables.items() if name.isdigit() and w.chance(0.5)]

    def _incoming(self, phi: Value, variable: str, source: Node) -> str:
        pool, variables = self._ends[source]
        if variable:
            return variables[variable].name
        fitting = [value for value in pool if value.type == phi.type and (value.uniform or not phi.uniform)]
        if not phi.type.is_pointer and (not fitting or self.w.chance(0.15)):
            return random_constant(self.rng, phi.type).name
        return self.w.recent(fitting).name

    def _joined(self, predecessors: list[list[int]]) -> str:
        """Leaves out the phis that merge one value only, as an optimiser would have."""
        nodes = self.graph.nodes
        phis = {
            phi: (node, {at: self._incoming(phi, name, nodes[at]) for at in predecessors[node.index]})
            for node, phi, name in self._phis
        }
        same: dict[str, str] = {}

        def resolved(name: str) -> str:
            return resolved(same[name]) if name in same else name

        for phi in [*phis] * 3:
            if phi in phis and len(names := set(map(resolved, phis[phi][1].values())) - {phi.name}) == 1:
                same[phi.name] = names.pop()
                del phis[phi]
        for phi, (node, incoming) in phis.items():
            entries = ", ".join(f"[{incoming[at]}, %{self._last_labels[at]}]" for at in predecessors[node.index])
            self._lines[node].insert(0, f"{phi.name} = phi {phi.type} {entries}")
        text = "\n".join(f"b{node.index}:\n  " + "\n  ".join(self._lines[node]) for node in nodes)
        return re.sub(r"%v\d+", lambda name: resolved(name[0]), text) if same else text

    def _fill(self, node: Node, first: int) -> None:
        w, rng, module = self.w, self.rng, self.module
        for _ in range(round(rng.expovariate(1 / self._statements)) if w.chance(0.85) else 0):
            w.uniform = w.chance(w.style.uniform_share)
            if module.functions and w.chance(0.12):
                self._call()
            elif self.windows and self.is_structured and node in self.graph.spine and w.chance(0.05):
                memory.exchange(w, rng.choice(self.windows))
            elif self.windows and self.is_structured and w.chance(module.cross_lane_share):
                self._with_whole_wave(node)
            elif (value := rng.choice(module.statements)(w)) and value.type.bits <= 8 * WINDOW:
                w.pool.append(value)
        for at in node.loops:
            while at in self.strides and w.chance(0.5 / len(node.loops)):
                self.strides[at].load(w, self.variables[f"moving{at}"])
        w.uniform = False
        if self.late:
            self._use_late_variables(node)
        unused = [value for value in w.pool[first:] if value.name not in w.used and w.chance(0.9)]
        kept = rng.sample(w.pool, min(module.pressure, len(w.pool))) if not node.targets else []
        for value in dict.fromkeys(unused + kept):
            self.observe(value)

    def _use_late_variables(self, node: Node) -> None:
        w, variables = self.w, self.variables
        if w.chance(0.4):
            assigned = w.binary("icmp ne", variables["assigned"], 0)
            w.pool += [w.select(assigned, variables[name], splat(value.type, 1)) for name, value in self.late.items()]
        if node.index and w.chance(0.5 if node.loops else 0.15):
            variables |= {name: w.pick(value.type) for name, value in self.late.items()} | {"assigned": splat(I32, 1)}

    def _with_whole_wave(self, node: Node) -> None:
        w, setting = self.w, self.module.setting
        if setting.groups == 1 and setting.threads <= setting.wave and w.chance(0.4):
            # Which side of a branch runs first is the compiler's choice, so only the spine's blocks share cells.
            memory.wave_atomic(w, self.rng.randrange(4) if node in self.graph.spine else 4 + node.index)
        elif setting.threads == setting.wave and node in self.graph.spine and w.chance(0.7):
            w.pool.append(arithmetic.matrix_product(w))
        else:
            w.pool.append(arithmetic.across_lanes(w))

    def observe(self, value: Value) -> None:
        w, module = self.w, self.module
        if value.type.is_pointer:
            return
        if value.type.bits <= 32 and w.chance(0.4):
            word = w.cast("zext", w.cast("bitcast", w.without_nan(value), Type(f"i{value.type.bits}")), I32)
            self.variables["hash"] = w.binary("add", w.binary("mul", self.variables["hash"], 33), word)
            return
        value = memory.storable(w, value)
        size = value.type.bits // 8
        align = min(1 << (size - 1).bit_length(), 16)
        start = module.output_end + -module.output_end % align
        start = start if start + size <= OUTPUT_BYTES else 0
        module.output_end = start + size
        place = offset(w, Value(GLOBAL, "%out"), start, 1, "inbounds ")
        w.do(f"store {{0}}, {{1}}, align {align}{memory.tag(w, is_output=True)}", value, place)

    def _call(self) -> None:
        w = self.w
        signature = self.rng.choice(self.module.functions)
        if signature.parameters[1] not in [FLAT, *(value.type for value in w.pool)]:
            return
        callee = Value(FLAT, signature.name)
        if w.chance(0.3):
            twins = [f.name for f in self.module.functions if replace(f, name="") == replace(signature, name="")]
            callee = w.select(w.condition(), callee, Value(FLAT, self.rng.choice(twins)))
        arguments = [self._argument(type) for type in signature.parameters]
        listed = "".join(f", {{{at + 1}}}" for at in range(len(arguments)))
        text = f"call {signature.result} {{0.name}}({_BUFFERS}, ptr addrspace(1) %sums{listed})"
        w.pool.append(replace(w.emit(signature.result, text, callee, *arguments), uniform=False))

    def _argument(self, type: Type) -> Value:
        w = self.w
        if not type.is_pointer:
            return w.operand(type)
        return w.cast(
            "addrspacecast",
            self.rng.choice([v for v in w.pool if v.type == type or (type == FLAT and v.type.is_pointer)]),
            type,
        )

    def _terminate(self, node: Node) -> None:
        w, rng, variables = self.w, self.rng, self.variables
        labels = [f"label %b{target.index}" for target in node.targets]
        w.uniform = w.chance(0.4)
        stride, moving, step = self.strides.get(node.counter), f"moving{node.counter}", f"step{node.counter}"
        if node.kind == "latch":
            if stride:
                variables[moving] = w.binary(f"add{stride.flags}", variables[moving], variables[step])
            count = variables[str(node.counter)] = w.binary("add nuw nsw", variables[str(node.counter)], 1)
            bound = splat(I32, rng.choice([2, 3, 4, 5])) if w.chance(0.4) else w.binary("and", w.pick(I32), 3)
            w.do(f"br {{0}}, {', '.join(labels)}", w.binary(f"icmp {rng.choice('su')}lt", count, bound))
            return
        if node.counter >= 0:
            variables[str(node.counter)] = splat(I32, 0)
        if stride:
            variables[moving], variables[step] = stride.start_and_step(w)
        if node.kind == "switch":
            type = rng.choice([I32, I32, Type("i8"), Type("i64")])
            numbers = rng.sample(range(-1, 8), len(labels) - 1)
            cases = " ".join(f"{splat(type, number)}, {label}" for number, label in zip(numbers, labels[1:]))
            w.do(f"switch {{0}}, {labels[0]} [{cases}]", w.binary("and", w.pick(type), 7))
        elif len(labels) == 2:
            condition = w.condition()
            if node.kind == "goto":
                variables["fuel"] = w.binary("add", variables["fuel"], 1)
                condition = w.binary("and", condition, w.binary("icmp ule", variables["fuel"], FUEL))
            w.do(f"br {{0}}, {', '.join(labels)}", condition)
        elif labels:
            w.do(f"br {labels[0]}")
        else:
            self.module.output_end += -self.module.output_end % 4 + 4
            place = offset(w, Value(GLOBAL, "%out"), (self.module.output_end - 4) % OUTPUT_BYTES)
            w.do("store {0}, {1}", variables["hash"], place)
            w.do("ret {0}", w.pick(self.result)) if self.result else w.do("ret void")


class Module:
    def __init__(self, seed: int, small: bool = False) -> None:
        """A `small` one has fewer blocks, statements and live values, of the same kinds."""
        self.small = small
        rng = self.rng = random.Random(seed)
        name, wave = rng.choice(MACHINES)
        strategy = rng.choice(["auto", "auto", "dpp", "iterative", "none"])
        threads = rng.choice([*[wave, wave, wave + 7, wave - 9] * 2, 1])
        self.setting = Setting(name, wave, rng.choice([3, 3, 3, 3, 1, 0]), strategy, rng.choice([1, 1, 2]), threads)
        types = [I32, *(_random_type(rng) for _ in range(rng.randint(1, 4)))]
        self.style = Style(
            types, find_target(name, wave, ""), threads, rng.choice([0.05, 0.3, 0.3, 0.7]), rng.random() < 0.3
        )
        self.statements: list[Callable[[Writer], Value | None]] = [
            *rng.sample(arithmetic.STATEMENTS, rng.randint(2, 10)),
            *rng.sample(memory.STATEMENTS, rng.choice([0, 1, 3, 6]) if threads > 1 else 12),
            *rng.sample(masking.STATEMENTS, rng.choice([0, 0, 1, 2])),
        ]
        self.scale = rng.choice([0.2, 0.2, 0.4, 0.4, 1])  # most faults show in a small kernel, and those are quick
        self.scale = min(self.scale, 0.2) if small else self.scale
        # So many values are kept to the end.
        self.pressure = rng.choice([0, 2, 2, 4, 12, 20, 30] if self.scale == 1 else [0, 0, 0, 2, 2, 2, 4, 4, 20])
        self.pressure = min(self.pressure, 2) if small else self.pressure
        self.cross_lane_share = rng.choice([0, 0.05, 0.15, 0.3])
        self.output_end = 0
        self.functions: list[Signature] = []
        self.spaces = [GLOBAL, *(space for space in (LDS, PRIVATE) if rng.random() < 0.3)]
        parts = [
            self._function(number) for number in range(rng.choice([0] * 9 + [1] if small else [0, 0, 0, 0, 0, 1, 2]))
        ]
        parts.append(self._kernel())
        if LDS in self.spaces:
            parts.append(f"@lds = internal addrspace(3) global [{threads * WINDOW} x i8] poison, align 16")
        self.text = "\n\n".join([*parts, "\n".join(sorted(self.style.declarations))]) + "\n"

    def _function(self, number: int) -> str:
        rng, types = self.rng, self.style.types
        pointer = (
            FLAT if self.style.target.has("flat-address-space") and rng.random() < 0.5 else rng.choice(self.spaces)
        )
        signature = Signature(
            "", rng.choice(types), [GLOBAL, pointer, I32, *rng.choices(types, k=rng.choice([0, 1, 3, 12]))]
        )
        signature = replace(self.functions[0] if number and rng.random() < 0.5 else signature, name=f"@f{number}")
        pool = [Value(type, f"%a{at}", False) for at, type in enumerate(signature.parameters)]
        head = f"{signature.result} {signature.name}({_BUFFERS}, ptr addrspace(1) %sums, {', '.join(map(str, pool))})"
        function = Function(self, pool, signature.result, 2)
        pool.append(function.w.emit(I32, "load i32, {0}", Value(GLOBAL, "%in")))
        if PRIVATE in self.spaces:
            self._private(function.w)
        body = function.text()
        self.functions.append(signature)
        return f"define {rng.choice(['', 'internal '])}{head} {rng.choice(['noinline', 'noinline', ''])} {{\n{body}\n}}"

    def _private(self, w: Writer) -> None:
        array = w.emit(PRIVATE, f"alloca [{WINDOW // 4} x i32], align 16, addrspace(5)")
        self._copy(w, next(value for value in w.pool if value.type == GLOBAL), array)
        w.pool.append(array)

    def _copy(self, w: Writer, source: Value, target: Value) -> None:
        words = Type("i32", WINDOW // 4)
        w.do("store {0}, {1}, align 16", w.emit(words, f"load {words}, {{0}}, align 16", source), target)

    def _kernel(self) -> str:
        rng, style = self.rng, self.style
        arguments = [
            Value(type, f"%a{at}") for at, type in enumerate([I32, *rng.choices(style.types, k=rng.randint(1, 3))])
        ]
        arguments = [argument for argument in arguments if argument.type.width % 8 == 0]
        function = Function(self, arguments.copy(), None, rng.choice([1, 1, 2, 3] if self.small else [1, 2, 4, 7]))
        w = function.w
        item = replace(w.call(I32, "amdgcn.workitem.id.x"), uniform=False)
        first = w.binary("mul", w.call(I32, "amdgcn.workgroup.id.x"), style.threads)
        w.do(f"%out = getelementptr [{OUTPUT_BYTES} x i8], ptr addrspace(1) %outs, {{0}}", w.binary("add", first, item))
        function.windows.append(offset(w, Value(GLOBAL, "%work"), first, WINDOW))
        own_number = item if style.threads > 1 else 0  # a lane that is alone can write through uniform pointers
        own = offset(w, function.windows[0], own_number, WINDOW)
        w.pool += [own, item]
        for type, is_uniform in [
            (I32, False),
            *[(rng.choice(style.types), w.chance(style.uniform_share)) for _ in range(self.pressure + 2)],
        ]:
            loaded = type if type.width % 8 == 0 else type.of(32)
            source = offset(w, Value(GLOBAL, "%in"), 16 * rng.randrange(200))
            source = source if is_uniform else offset(w, source, item, 16)
            w.pool.append(w.convert(w.emit(loaded, f"load {loaded}, {{0}}, align 16", source), type))
        if LDS in self.spaces:
            function.windows.append(Value(LDS, "@lds"))
            w.pool.append(offset(w, function.windows[1], own_number, WINDOW))
            self._copy(w, own, w.pool[-1])
        if PRIVATE in self.spaces:
            self._private(w)
        local = [value for value in w.pool if value.type in (LDS, PRIVATE)]

        def finish() -> None:
            for at, window in enumerate(local):
                self._copy(w, window, offset(w, Value(GLOBAL, "%out"), OUTPUT_BYTES - WINDOW * (at + 1)))

        restrict = rng.choice(["noalias ", "noalias ", ""])
        buffers = [f"ptr addrspace(1) {restrict}%{name}" for name in ("outs", "work", "in", "sums")]
        buffers[2] = buffers[2].replace("%", rng.choice(["readonly %", "%"]))
        head = f"define amdgpu_kernel void @k({', '.join([*buffers, *map(str, arguments)])}) {self._attributes()}"
        return f"{head} {{\n{function.text(finish)}\n}}"

    def _attributes(self) -> str:
        rng, found = self.rng, []
        if rng.random() < 0.5:
            found.append(f'"amdgpu-flat-work-group-size"="1,{rng.choice([self.style.threads, 256])}"')
        if rng.random() < 0.5:
            found.append(f'"amdgpu-num-vgpr"="{rng.choice([64] if self.functions else [24, 24, 32, 40])}"')
        if not self.functions and rng.random() < 0.3:
            found.append(f'"amdgpu-num-sgpr"="{rng.choice([32, 40, 48])}"')
        return " ".join(found)
