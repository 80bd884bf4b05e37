"""The Triton kernels of the benchmark."""

import triton
import triton.language as tl


@triton.jit
def axpy(x, y, out, n, alpha, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    m = i < n
    tl.store(out + i, alpha * tl.load(x + i, mask=m) + tl.load(y + i, mask=m), mask=m)


@triton.jit
def silu_mul(x, out, d, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(x + row * 2 * d + c, mask=c < d, other=0.0).to(tl.float32)
    up = tl.load(x + row * 2 * d + d + c, mask=c < d, other=0.0).to(tl.float32)
    tl.store(out + row * d + c, gate * tl.sigmoid(gate) * up, mask=c < d)


@triton.jit
def adamw(p, g, m, v, n, lr, b1, b2, eps, decay, c1, c2, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ok = i < n
    grad = tl.load(g + i, mask=ok, cache_modifier=".cg").to(tl.float32)
    mom = b1 * tl.load(m + i, mask=ok) + (1 - b1) * grad
    var = b2 * tl.load(v + i, mask=ok) + (1 - b2) * grad * grad
    step = tl.div_rn(mom / c1, tl.sqrt_rn(var / c2) + eps)
    tl.store(p + i, tl.load(p + i, mask=ok) * (1 - lr * decay) - lr * step, mask=ok)
    tl.store(m + i, mom, mask=ok, cache_modifier=".cs")
    tl.store(v + i, var, mask=ok, cache_modifier=".cs")


@triton.jit
def softmax_rows(x, out, stride, cols, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    at = tl.program_id(0) * stride + c
    v = tl.load(x + at, mask=c < cols, other=-float("inf"))
    e = tl.exp(v - tl.max(v, 0))
    tl.store(out + at, e / tl.sum(e, 0), mask=c < cols)


@triton.jit
def layernorm_fwd(x, w, b, out, mean, rstd, stride, cols, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x += row * stride
    out += row * stride
    total = tl.zeros([BLOCK], tl.float32)
    for c0 in range(0, cols, BLOCK):
        c = c0 + tl.arange(0, BLOCK)
        total += tl.load(x + c, mask=c < cols, other=0.0).to(tl.float32)
    mu = tl.sum(total, 0) / cols
    total = tl.zeros([BLOCK], tl.float32)
    for c0 in range(0, cols, BLOCK):
        c = c0 + tl.arange(0, BLOCK)
        d = tl.where(c < cols, tl.load(x + c, mask=c < cols, other=0.0).to(tl.float32) - mu, 0.0)
        total += d * d
    r = 1 / tl.sqrt(tl.sum(total, 0) / cols + eps)
    tl.store(mean + row, mu)
    tl.store(rstd + row, r)
    for c0 in range(0, cols, BLOCK):
        c = c0 + tl.arange(0, BLOCK)
        ok = c < cols
        v = (tl.load(x + c, mask=ok).to(tl.float32) - mu) * r
        tl.store(out + c, v * tl.load(w + c, mask=ok) + tl.load(b + c, mask=ok), mask=ok)


@triton.jit
def cumsum(x, out, cols, BLOCK: tl.constexpr):
    base = tl.program_id(0) * cols
    carry = 0.0
    for c0 in range(0, cols, BLOCK):
        c = c0 + tl.arange(0, BLOCK)
        v = tl.load(x + base + c, mask=c < cols, other=0.0)
        tl.store(out + base + c, carry + tl.cumsum(v, 0), mask=c < cols)
        carry += tl.sum(v, 0)


@triton.jit
def dropout(x, out, n, p, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n)
    tl.store(out + i, tl.where(tl.rand(seed, i) > p, v / (1 - p), 0.0), mask=i < n)


@triton.jit
def transpose(x, out, rows, cols, TILE: tl.constexpr):
    r = tl.program_id(0) * TILE + tl.arange(0, TILE)
    c = tl.program_id(1) * TILE + tl.arange(0, TILE)
    v = tl.load(x + r[:, None] * cols + c[None, :], mask=(r[:, None] < rows) & (c[None, :] < cols))
    tl.store(out + c[:, None] * rows + r[None, :], tl.trans(v), mask=(c[:, None] < cols) & (r[None, :] < rows))


@triton.jit
def flash_attention(
    q, k, v, out, lse, seq, scale, CAUSAL: tl.constexpr, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    head = tl.program_id(1) * seq
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    d = tl.arange(0, D)
    rows = (head + m[:, None]) * D + d[None, :]
    query = tl.load(q + rows, mask=m[:, None] < seq, other=0.0)
    top = tl.full([BM], -float("inf"), tl.float32)
    total = tl.zeros([BM], tl.float32)
    acc = tl.zeros([BM, D], tl.float32)
    end = min(seq, (tl.program_id(0) + 1) * BM) if CAUSAL else seq
    for n0 in range(0, end, BN):
        n = n0 + tl.arange(0, BN)
        keys = tl.load(k + (head + n[None, :]) * D + d[:, None], mask=n[None, :] < seq, other=0.0)
        seen = n[None, :] < seq
        if CAUSAL:
            seen = seen & (n[None, :] <= m[:, None])
        s = tl.where(seen, tl.dot(query, keys) * (scale * 1.4426950408889634), -float("inf"))
        new = tl.maximum(top, tl.max(s, 1))
        p = tl.exp2(s - new[:, None])
        shrink = tl.exp2(top - new)
        total = total * shrink + tl.sum(p, 1)
        values = tl.load(v + (head + n[:, None]) * D + d[None, :], mask=n[:, None] < seq, other=0.0)
        acc = tl.dot(p.to(values.dtype), values, acc * shrink[:, None])
        top = new
    tl.store(out + rows, acc / total[:, None], mask=m[:, None] < seq)
    tl.store(lse + head + m, (top + tl.log2(total)) * 0.6931471805599453, mask=m < seq)


@triton.jit
def matmul(a, b, out, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, BK)
    pa = a + m * K + k[None, :]
    pb = b + n * K + k[:, None]
    acc = tl.zeros([BM, BN], tl.float32)
    tl.assume(K > BK)
    for _ in range(0, K, BK):
        acc = tl.dot(tl.load(pa), tl.load(pb), acc)
        pa += BK
        pb += BK
    tl.store(out + m * N + n, acc)
