"""Floating-point literals and their bit patterns."""

from __future__ import annotations

from librt.strings import BytesWriter, read_f32_le, read_f64_le, write_f64_le

from wavec.ir.types import BFLOAT, F32, F64, HALF, X86_FP80, Type


def _mantissa_bits(type: Type) -> int:
    return 10 if type is HALF else 7 if type is BFLOAT else 23 if type is F32 else 52


def _infinity(type: Type) -> int:
    return (1 << (type.bits - 1)) - (1 << _mantissa_bits(type))


def narrow(double: int, type: Type) -> int:
    """A double's bits rounded to nearest even in a type of at most 64 bits. A NaN keeps its high payload bits."""
    if type is F64:
        return double
    width = _mantissa_bits(type)
    infinity = _infinity(type)
    sign = (double >> 63) << (type.bits - 1)
    exponent = (double >> 52) & 0x7FF
    mantissa = double & ((1 << 52) - 1)
    if exponent == 0x7FF:
        payload = mantissa >> (52 - width)
        return sign | infinity | (payload if payload or not mantissa else 1 << (width - 1))
    exponent += (infinity >> (width + 1)) - 1023
    dropped = 52 - width + max(0, 1 - exponent)
    if dropped > 54:
        return sign
    mantissa |= 1 << 52
    rounded = (mantissa + (1 << (dropped - 1)) - 1 + ((mantissa >> dropped) & 1)) >> dropped
    return sign | min(infinity, (max(0, exponent - 1) << width) + rounded)


def float_bits(number: float, type: Type) -> int:
    """The bits of the nearest half, bfloat, float or double."""
    out = BytesWriter()
    write_f64_le(out, number)
    return narrow(int.from_bytes(out.getvalue(), "little"), type)


def _swap_halves(bits: int) -> int:
    return (bits >> 64) | ((bits & ((1 << 64) - 1)) << 64)


def _hex_letter(type: Type) -> str:
    return {"half": "H", "bfloat": "R", "x86_fp80": "K", "fp128": "L", "ppc_fp128": "M"}.get(type.name, "")


def _hexadecimal(digits: str, bits: int) -> int:
    number = int(digits, 16)
    if number >> bits:
        raise ValueError(digits)
    return number


def parse_float(text: str, type: Type) -> int:
    """The bits that a literal gives this type. Raises ValueError if it is not one of that type."""
    if text.startswith("f0x"):
        return _hexadecimal(text[3:], type.bits)
    if text.startswith("0x") and text[2:3] in ("H", "R", "K", "L", "M"):
        if text[2] != _hex_letter(type):
            raise ValueError(text)
        bits = _hexadecimal(text[3:], type.bits)
        return _swap_halves(bits) if type.bits == 128 else bits
    if type.bits > 64:
        raise ValueError(text)
    if text.startswith("0x"):
        return narrow(_hexadecimal(text[2:], 64), type)
    name, _, payload = text[1:].partition("(")
    if name not in ("inf", "qnan", "nan", "snan"):
        return float_bits(float.fromhex(text) if "x" in text else float(text), type)
    quiet = _mantissa_bits(type) - 1
    bits = _infinity(type) | (1 << (type.bits - 1) if text[0] == "-" else 0)
    if name == "qnan" or name == "nan":
        bits |= 1 << quiet
    if name == "snan" or name == "nan":
        bits |= _hexadecimal(payload[:-1], quiet)
    return bits


def float_text(bits: int, type: Type) -> str:
    """The literal as LLVM 22 prints it: decimal only where six places are exact."""
    if type is not F32 and type is not F64:
        digits = f"{_swap_halves(bits) if type.bits == 128 else bits:X}"
        return f"0x{_hex_letter(type)}{digits.zfill(20 if type is X86_FP80 else type.bits // 4)}"
    if bits & _infinity(type) == _infinity(type):
        return f"0x{bits if type is F64 else (bits >> 31 << 63) | (0x7FF << 52) | ((bits & 0x7FFFFF) << 29):X}"
    data = bits.to_bytes(8, "little")
    number = read_f32_le(data, 0) if type is F32 else read_f64_le(data, 0)
    decimal = f"{number:.5e}".replace("e", "0e")
    return decimal if float(decimal) == number else f"0x{float_bits(number, F64):X}"
