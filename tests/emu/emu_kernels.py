"""Code objects from a few lines of assembly."""

import numpy as np
from librt.strings import BytesWriter

import wavec
from wavec.isa.assembler import assemble_lines
from wavec.isa.encoder import encode
from wavec.isa.table import instruction_set
from wavec.objfile.descriptor import ENTRY_OFFSET_FIELD, Descriptor
from wavec.objfile.linker import link
from wavec.objfile.metadata import metadata_note
from wavec.objfile.objects import FUNCTION, GLOBAL, OBJECT, PROTECTED, ObjectFile, Relocation, Symbol
from wavec.objfile.relocations import R_REL64
from wavec.target.processors import find_target

BUFFER = ("global_buffer", 8)


def machine_code(target, source):
    """`source` is assembly text, a list of instructions, or bytes."""
    if isinstance(source, bytes):
        return source
    isa, out = instruction_set(target), BytesWriter()
    for inst in assemble_lines(isa, source) if isinstance(source, str) else source:
        encode(isa, inst, out)
    return out.getvalue()


def code_object(source, target="gfx942", wave=None, parameters=(), metadata=None, **fields):
    """A kernel `k`. Unless `fields` change its descriptor, s[0:1] points to the arguments and s2 is the work-group."""
    target = find_target(target, wave)
    descriptor, entries, offset = Descriptor(), [], 0
    for kind, size in parameters:
        entries.append({".value_kind": kind, ".size": size, ".offset": offset})
        offset += size
    defaults = {"vgprs": 64, "accum_offset": 64, "sgprs": 64, "kernarg_ptr": True, "user_sgprs": 2}
    defaults |= {"workgroup_id_x": True, "wave32": target.wave == 32, "kernarg_size": offset}
    for name, value in (defaults | fields).items():
        setattr(descriptor, name, value)
    kernel = {".name": "k", ".symbol": "k.kd", ".kernarg_segment_size": offset, ".max_flat_workgroup_size": 1024}
    made = ObjectFile(target, 5)
    code = made.symbols["k"] = Symbol("k", FUNCTION, GLOBAL, PROTECTED)
    made.symbols["k.kd"] = Symbol("k.kd", OBJECT, GLOBAL, PROTECTED)
    made.text.pad(256)
    made.text.define(code, machine_code(target, source) + machine_code(target, "s_endpgm"))
    made.rodata.pad(64)
    made.rodata.define(made.symbols["k.kd"], descriptor.pack(target))
    made.rodata.relocations.append(Relocation(ENTRY_OFFSET_FIELD, R_REL64, code, ENTRY_OFFSET_FIELD))
    made.note.append(metadata_note({"amdhsa.kernels": [kernel | {".args": entries} | (metadata or {})]}))
    return link(made)


def wait_for_all(target):
    return "s_wait_idle" if target.startswith("gfx12") else "s_waitcnt 0"


def run(body, *buffers, target="gfx942", wave=None, grid=1, block=64, max_steps=100_000, **fields):
    """Runs `body` with the buffers' addresses in s[8:9], s[10:11] and so on, and four times the work-item in v1."""
    loads = "".join(f"s_load_dwordx2 s[{8 + 2 * at}:{9 + 2 * at}], s[0:1], {8 * at}\n" for at in range(len(buffers)))
    text = f"{loads}v_lshlrev_b32 v1, 2, v0\n{wait_for_all(target)}\n{body}"
    hsaco = code_object(text, target, wave, [BUFFER] * len(buffers), **fields)
    return wavec.emulate(hsaco, "k", grid=grid, block=block, args=list(buffers), max_steps=max_steps)


def _dword_rows(column):
    """An array with an element or a row for each lane, as rows of dwords."""
    column = np.asarray(column)
    if column.ndim == 1 and column.itemsize < 4:
        column = column.view(f"u{column.itemsize}").astype(np.uint32)
    return np.ascontiguousarray(column).view(np.uint32).reshape(len(column), -1)


def evaluate(body, *columns, result=np.uint32, items=1, target="gfx942", **options):
    """Runs `body` with a lane for each element. Column n starts at v(10 + 10 n); the result starts at v40."""
    rows = [_dword_rows(column) for column in columns]
    count, dwords = len(rows[0]) if rows else 64, -(-np.dtype(result).itemsize * items // 4)
    block = min(count, 1024)
    assert count % block == 0
    group = "ttmp9" if target.startswith("gfx12") else "s2"
    lines = [f"s_mul_i32 s3, {group}, {block}", "v_add_u32 v2, s3, v0"]
    for at, row in enumerate(rows):
        lines.append(f"v_mul_u32_u24 v3, {4 * row.shape[1]}, v2")
        pointer = f"s[{10 + 2 * at}:{11 + 2 * at}]"
        lines += [f"global_load_dword v{10 + 10 * at + n}, v3, {pointer} offset:{4 * n}" for n in range(row.shape[1])]
    lines += [wait_for_all(target), body, wait_for_all(target), f"v_mul_u32_u24 v3, {4 * dwords}, v2"]
    lines += [f"global_store_dword v3, v{40 + n}, s[8:9] offset:{4 * n}" for n in range(dwords)]
    out = np.zeros((count, dwords), np.uint32)
    run("\n".join(lines), out, *rows, target=target, grid=count // block, block=block, **options)
    values = out.view(result)[:, :items]
    return values[:, 0] if items == 1 else values


def u32(*values):
    return np.array([value % 2**32 for value in values], np.uint32)
