"""Writes src/wavec/ir/intrinsics.tsv from LLVM 22 (Debian: llvm-22 and llvm-22-dev).

llvm-tblgen gives the signatures, and opt prints the attributes of one declaration of each intrinsic.

A row holds the name, the results, the parameters, the function's attributes, and the attributes of the result and
of each parameter, split by `|`. A type is written as in an intrinsic's name (`v2f16`), or is one of:

    *  *i  *f  *p  *v    overloaded: any type, integer(s), float(s), a pointer, a vector
    =0  =0e  =0wi1       the first overloaded type, its element, or its shape with elements of i1
"""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "src/wavec/ir/intrinsics.tsv"
INCLUDE = "/usr/include/llvm-22"
OVERLOADED = {"Any": "*", "iAny": "*i", "fAny": "*f", "pAny": "*p", "vAny": "*v"}
SAMPLES = {"*": "i32", "*i": "i32", "*f": "float", "*p": "ptr", "*v": "<4 x i32>"}
NAMED = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double", "Metadata": "metadata", "p0": "ptr"}
WIDTHS = {1: "i1", 2: "i8", 3: "i16", 4: "i32", 5: "i64"}


def run(*command: str, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def pattern(record: dict[str, Any]) -> str:
    """Raises KeyError for the few relations between types that no GPU code uses."""
    kind, machine_type = record["!superclasses"][-1], record["VT"]["def"]
    if kind == "LLVMType":
        return str({"MetadataVT": "Metadata", "isVoid": "..."}.get(machine_type, machine_type))
    if kind == "LLVMQualPointerType":
        return f"p{record['Sig'][1] if len(record['Sig']) > 1 else 0}"
    if kind == "LLVMScalarOrSameVectorWidth":
        return f"={record['Number']}w{WIDTHS[record['Sig'][2]]}"
    if kind in ("LLVMMatchType", "LLVMVectorElementType"):
        return f"={record['Number']}" + ("" if kind == "LLVMMatchType" else "e")
    return OVERLOADED[machine_type]


def sample(text: str, overloads: list[str]) -> str:
    """A type that fits the pattern, as IR."""
    if text.startswith("="):
        model = overloads[int(text[1])]
        element = "i32" if model.startswith("<") else model
        return {"": model, "e": element}.get(text[2:], model.replace(element, text[3:]))
    if vector := re.fullmatch(r"v(\d+)(.+)", text):
        return f"<{vector[1]} x {sample(vector[2], overloads)}>"
    return SAMPLES.get(text) or NAMED.get(text) or re.sub(r"^p(\d+)$", r"ptr addrspace(\1)", text)


def attributes(text: str) -> str:
    found = re.findall(r"(align) (\d+)|(\w+)(?:\((.*?)\))?", text)
    return ";".join(f"{a or key}={b or value}".rstrip("=") for a, b, key, value in found)


def row(name: str, results: list[str], parameters: list[str]) -> str:
    overloads = [SAMPLES[text] for text in results + parameters if text.startswith("*")]
    members = ", ".join(sample(text, overloads) for text in results)
    result = f"{{ {members} }}" if len(results) > 1 else members or "void"
    arguments = [sample(text, overloads) for text in parameters]
    printed = run("opt-22", "-S", "-disable-verify", stdin=f"declare {result} @llvm.{name}({', '.join(arguments)})")
    declared = re.search(rf"declare (.*?){re.escape(result)} @llvm\.{re.escape(name)}[\w.]*\((.*)\)( #0)?\n", printed)
    if declared is None:
        return ""  # opt no longer keeps it, as with llvm.dbg.value
    stated = re.split(r", (?![^(]*\))", declared[2])
    sets = [declared[1]] + [text.removeprefix(type) for text, type in zip(stated, arguments) if type != "..."]
    group = re.search(r"attributes #0 = \{ (.*) \}", printed)
    columns = [" ".join(results), " ".join(parameters), attributes(group[1] if group else "")]
    return "\t".join([name, *columns, "|".join(map(attributes, sets))])


def main() -> None:
    records = json.loads(run("llvm-tblgen-22", "-I", INCLUDE, "--dump-json", f"{INCLUDE}/llvm/IR/Intrinsics.td"))
    rows = []
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        name = record["LLVMName"].removeprefix("llvm.") or key.removeprefix("int_").replace("_", ".")
        if record["TargetPrefix"] not in ("", "amdgcn", "r600") or re.match(r"amdgcn\.image|objc|coro|vp\.", name):
            continue
        try:
            results, parameters = (
                [pattern(records[type["def"]]) for type in record[field]] for field in ("RetTypes", "ParamTypes")
            )
        except KeyError:
            continue
        rows.append(row(name, results, parameters))
    TABLE.write_text("\n".join(sorted(filter(None, rows))) + "\n")


if __name__ == "__main__":
    main()
