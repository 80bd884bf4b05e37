"""The numbers that name kinds of value, instructions, predicates, orderings and flags."""

from typing import Final

# Values that are not instructions. Everything below ARGUMENT is a constant.
CONST_INT: Final = 0
CONST_FLOAT: Final = 1
CONST_ZERO: Final = 2
UNDEF: Final = 3
POISON: Final = 4
CONST_AGGREGATE: Final = 5
CONST_BYTES: Final = 6
CONST_EXPRESSION: Final = 7
CONST_OTHER: Final = 8
GLOBAL_VARIABLE: Final = 9
GLOBAL_ALIAS: Final = 10
FUNCTION: Final = 11
ARGUMENT: Final = 12
INLINE_ASM: Final = 13
METADATA_OPERAND: Final = 14

# Terminators.
RET: Final = 20
BR: Final = 21
SWITCH: Final = 22
UNREACHABLE: Final = 23
OTHER_TERMINATOR: Final = 24

# Binary operators.
ADD: Final = 30
SUB: Final = 31
MUL: Final = 32
UDIV: Final = 33
SDIV: Final = 34
UREM: Final = 35
SREM: Final = 36
SHL: Final = 37
LSHR: Final = 38
ASHR: Final = 39
AND: Final = 40
OR: Final = 41
XOR: Final = 42
FADD: Final = 43
FSUB: Final = 44
FMUL: Final = 45
FDIV: Final = 46
FREM: Final = 47

# Casts.
TRUNC: Final = 50
ZEXT: Final = 51
SEXT: Final = 52
FPTRUNC: Final = 53
FPEXT: Final = 54
FPTOUI: Final = 55
FPTOSI: Final = 56
UITOFP: Final = 57
SITOFP: Final = 58
PTRTOINT: Final = 59
PTRTOADDR: Final = 60
INTTOPTR: Final = 61
BITCAST: Final = 62
ADDRSPACECAST: Final = 63

# Other instructions with no effect on memory.
FNEG: Final = 70
FREEZE: Final = 71
ICMP: Final = 72
FCMP: Final = 73
SELECT: Final = 74
GETELEMENTPTR: Final = 75
EXTRACTELEMENT: Final = 76
INSERTELEMENT: Final = 77
SHUFFLEVECTOR: Final = 78
EXTRACTVALUE: Final = 79
INSERTVALUE: Final = 80
PHI: Final = 81

# Memory and calls.
ALLOCA: Final = 90
LOAD: Final = 91
STORE: Final = 92
FENCE: Final = 93
CMPXCHG: Final = 94
ATOMICRMW: Final = 95
CALL: Final = 96
VA_ARG: Final = 97
OTHER_INSTRUCTION: Final = 98

# Which OTHER_TERMINATOR or OTHER_INSTRUCTION, in `Instruction.predicate`.
INVOKE: Final = 0
CALLBR: Final = 1
INDIRECTBR: Final = 2
RESUME: Final = 3
LANDINGPAD: Final = 4

# fcmp predicates are sets of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
FCMP_FALSE: Final = 0
OEQ: Final = 1
OGT: Final = 2
OGE: Final = 3
OLT: Final = 4
OLE: Final = 5
ONE: Final = 6
ORD: Final = 7
UNO: Final = 8
UEQ: Final = 9
FUGT: Final = 10
FUGE: Final = 11
FULT: Final = 12
FULE: Final = 13
UNE: Final = 14
FCMP_TRUE: Final = 15

# icmp predicates.
EQ: Final = 32
NE: Final = 33
UGT: Final = 34
UGE: Final = 35
ULT: Final = 36
ULE: Final = 37
SGT: Final = 38
SGE: Final = 39
SLT: Final = 40
SLE: Final = 41

# atomicrmw operations.
RMW_XCHG: Final = 0
RMW_ADD: Final = 1
RMW_SUB: Final = 2
RMW_AND: Final = 3
RMW_NAND: Final = 4
RMW_OR: Final = 5
RMW_XOR: Final = 6
RMW_MAX: Final = 7
RMW_MIN: Final = 8
RMW_UMAX: Final = 9
RMW_UMIN: Final = 10
RMW_FADD: Final = 11
RMW_FSUB: Final = 12
RMW_FMAX: Final = 13
RMW_FMIN: Final = 14
RMW_FMAXIMUM: Final = 15
RMW_FMINIMUM: Final = 16
RMW_UINC_WRAP: Final = 17
RMW_UDEC_WRAP: Final = 18
RMW_USUB_COND: Final = 19
RMW_USUB_SAT: Final = 20

# Memory orderings.
NOT_ATOMIC: Final = 0
UNORDERED: Final = 1
MONOTONIC: Final = 2
ACQUIRE: Final = 3
RELEASE: Final = 4
ACQ_REL: Final = 5
SEQ_CST: Final = 6

# Instruction flags.
NUW: Final = 1 << 0
NSW: Final = 1 << 1
EXACT: Final = 1 << 2
DISJOINT: Final = 1 << 3
NNEG: Final = 1 << 4
SAMESIGN: Final = 1 << 5
INBOUNDS: Final = 1 << 6
NUSW: Final = 1 << 7
NNAN: Final = 1 << 8
NINF: Final = 1 << 9
NSZ: Final = 1 << 10
ARCP: Final = 1 << 11
CONTRACT: Final = 1 << 12
AFN: Final = 1 << 13
REASSOC: Final = 1 << 14
VOLATILE: Final = 1 << 15
WEAK: Final = 1 << 16
TAIL: Final = 1 << 17
MUSTTAIL: Final = 1 << 18
NOTAIL: Final = 1 << 19
CLEANUP: Final = 1 << 20
FAST: Final = NNAN | NINF | NSZ | ARCP | CONTRACT | AFN | REASSOC
