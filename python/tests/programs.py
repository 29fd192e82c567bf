"""Draws whole NumPy programs, and compares kiln.fuse with NumPy on them.

    python programs.py SEED COUNT [cupy|torch|as-gpu]

runs that many from that seed on. The data are small multiples of a quarter, so most arithmetic is
exact. A value that has been rounded only feeds continuous operations, and is compared loosely.
"""

import contextlib
import importlib
import random
import re
import sys
import warnings
from dataclasses import dataclass
from unittest import mock

import kiln
import numpy as np
from kiln._lazy import program as program_module
from kiln._lazy.graph import cached

DTYPES = (
    ["f4"] * 4
    + ["f8"] * 5
    + ["i8"] * 3
    + ["i4", "i4", "u1", "?", "i1", "i2", "u2", "u4", "u8", "f2"]
)
SIZES = [1, 2, 3, 3, 4, 5, 5, 7, 17, 18, 33, 70]

# In a template, {a} is an array, {b} one that broadcasts with it, {w} one that may be written,
# {s} an index of slices for {a}, {x} an axis of it, {k} integers that index its first axis, {m} a
# mask for it, {n} a Python number, and {t} a dtype.
SMOOTH = """
    {a} + {b}; {a} - {b}; {a} * {b}; {n} * {a}; {a} + {n}; {n} - {a}; -{a}; abs({a})
    np.maximum({a}, {b}); np.minimum({a}, {n}); {a}[{s}]; {a}[{s}]; {a}[{s}]; {a}.T; {a}.reshape(-1)
    {a}.reshape({a}.shape[::-1]); {a}.ravel(); {a}.copy(); {a}[None]; {a}[..., None]
    np.swapaxes({a}, 0, -1); np.flip({a}, {x}); np.roll({a}, {i}, {x}); np.roll({a}, {i})
    np.moveaxis({a}, 0, -1); np.squeeze({a}); np.concatenate([{a}, {a} * 2], {x})
    np.stack([{a}, -{a}], {x}); np.pad({a}, ({j}, 1)); np.pad({a}, 1, {mode})
    np.diff({a}, axis={x}); {a}.sum(); {a}.sum({x}); {a}.sum({x}, keepdims=True); {a}.sum((0, -1))
    {a}.max(); {a}.min({x}); {a}.max({x}, keepdims=True); np.ptp({a}, {x})
    {a} - {a}.max({x}, keepdims=True); {a} * {a}.sum({x}, keepdims=True); np.cumsum({a})
    {a}.cumsum({x}); np.maximum.accumulate({a}, {x}); {a}[{k}]; {a}[{k}, ...]; {a}[..., {k} % 2]
    {a}[{k}, {k} % 2]; {a}[{k}, :, {k} % 2]; np.take({a}, {k}); {a}[{m}]; {a}[{m}].sum()
    np.where({m}, {a}, {b}); np.where({m}, {n}, {a}); np.clip({a}, {j}, 3); np.nansum({a}, {x})
    np.nanmax({a}, {x}); np.triu({a}, {i}); np.zeros_like({a}); np.full_like({a}, {n})
    np.broadcast_to({a}, (2, *{a}.shape)); {a} + np.arange({a}.shape[-1])
    np.dot({a}.ravel(), {a}.ravel()); np.sort({a}, {x}); np.multiply.outer({a}.ravel()[:3], {b})
    {a}[{k}] * {a}[{k}] + 1; {a}[{k}] - ({a} * 2)[{k}]; {a}.T + 1; np.moveaxis({a}, -1, 0).copy()
    np.sort({a}, {x})[{s}]; np.sort({a})[..., -{j}:]; np.sort({a}, 0)[::-1][:{j}]
    {a} ** 2; np.square({a}) + np.ones({a}.shape, 'f4')
"""
ROUNDING = """
    {a} / {n}; np.tanh({a}); np.sin({a}) * {b}; np.sqrt(abs({a}) + 1); np.exp(-abs({a} * 1.0))
    {a}.mean(); {a}.mean({x}); {a}.var({x}, ddof=0); np.std({a}, ddof=1)
    {a} - {a}.mean({x}, keepdims=True); np.linalg.norm({a}); np.linalg.norm({a}, axis={x})
    np.nanmean({a}, {x}); np.nanvar({a}, {x}); {a}[{m}].mean(); {a} / (abs({b}) + 1.0)
    np.median({a}, {x}); np.quantile({a} * 1.0, 0.3, {x}); np.percentile({a} * 1.0, [10, 50])
    np.hypot({a}, {b}); {a}.reshape(len({a}), -1).T @ {a}.reshape(len({a}), -1)
"""
SHARP = """
    {a} > {b}; {a} == {n}; {a} <= {n}; {a} != {b}; {a} // {b}; {a} % {n}; {a} & {b}; {a} | {j}
    {a} ^ {b}; ~{a}; {a} << {j}; {a} >> {b}; {a}.astype({t}); {a}.astype({t}); np.floor({a})
    np.round({a}); np.sign({a}); np.isnan({a}); np.logical_and({a}, {b}); {a}.any({x}); {a}.all()
    {a}.argmax(); {a}.argmin({x}); {a}.argmax({x}, keepdims=True); np.count_nonzero({a}, {x})
    np.nonzero({a})[-1]; {a}.ravel()[{a}.argmax()]; np.bincount({k}.ravel() % 5)
    np.bincount({k}.ravel() % 4, {k}.ravel() * 0.5, 6)
    np.searchsorted(np.sort({a}.ravel()), {b}, {side}); {a} if {a}.sum() > 0 else -{a}
    {a} * float({a}.max()); np.take_along_axis({a}, {a}.argmax({x}, keepdims=True), {x})
    {a}[{j} - 1]; np.sign({a}).prod({x}); np.bitwise_xor.reduce({a}, {x}); {a}.sum({x}, dtype={t})
    np.fmod({a}, {b}); np.gcd({a}, {b}); np.frexp({a})[{j} % 2]; np.ldexp({a}, {i})
    np.asarray({a}) + {b}; np.argsort({a}, {x}, stable=True)[{s}]; np.lexsort(({a}, {a} > 1), {x})
    np.unique({a}, True, True, True)[{j}]; np.unique({a}); np.isin({a}, {b})
"""
WRITES = """
    {w} += {b}; {w} *= {n}; {w} -= {w}[::-1]; {w}[...] = {b}; {w}[{s}] = {n}; {w}[{s}] += 1
    {w}[{s}] = {w}[{s}] * 2; {w}[{s}] = {b}; {w}[1:] += {w}[:-1]; {w}[:-1] = {w}[1:]
    {w}[..., 1:-1] = {w}[..., 2:] - {w}[..., :-2]; {w}[:] = {w}.T; {w}[{m}] = {n}; {w}[{m}] += 1
    {w}[{m}] = {w}[{m}][::-1]; {w}[{k}] = {n}; {w}[{k}] = {w}[{k} * 0] + 1
    {w}[{k}.ravel()] = {w}[{k}.ravel()[::-1]]; np.add.at({w}, {k}, 1)
    np.maximum.at({w}, {k}, {w}[{k} * 0]); np.add({w}, {b}, out={w})
    {w} -= {w}.max({x}, keepdims=True); {w}[0] = {w}[-1]; {w}.fill({j}); {w}.sort()
    {w}[0], {w}[-1] = {w}[-1].copy(), {w}[0].copy(); {w}.T[0] += 1; {w}.reshape(-1)[::2] = 0
"""


def templates(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


@dataclass
class Program:
    text: str
    buffers: list
    views: list
    """Of each argument: its buffer, and the view of that as an expression of x."""
    rounded: list
    """For each result."""
    tolerance: float

    def arguments(self, convert=np.array):
        buffers = [convert(buffer.copy()) for buffer in self.buffers]
        return buffers, [eval(view, {"x": buffers[k]}) for k, view in self.views]


def _slices(rng, shape):
    def one(size):
        start, stop = (rng.choice(["", "", rng.randint(-size - 1, size + 1)]) for _ in range(2))
        step = rng.choice(["", "", "", 2, -1])
        return rng.choice(
            [
                f"{start}:{stop}:{step}",
                "1:",
                ":-1",
                ":",
                str(rng.randint(-size, size - 1) if size else 0),
            ]
        )

    return ", ".join(one(size) for size in shape[: rng.randint(1, 3)]) or "..."


def _fits(a, b):
    return all(m == n or 1 in (m, n) for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False))


def _is_exact(value):
    if value.dtype.kind != "f":
        return True
    finite = np.asarray(value, "f8")[np.isfinite(value)]
    return bool((abs(finite) <= 1024).all() and (finite * 16 % 1 == 0).all())


def _arguments(rng, *, has_negative_strides):
    data = np.random.default_rng(rng.getrandbits(32))
    shape = [rng.choice(SIZES) for _ in range(rng.choice([1, 1, 2, 2, 2, 3]))]
    shape[0] = rng.choice(
        [shape[0]] * 12 + [shape[-1]] * 3 + [0, 300, 5000 if len(shape) < 3 else 2]
    )
    buffers, views = [], []
    for k in range(rng.randint(1, 3)):
        own = (
            shape
            if k == 0
            else [
                rng.choice([size] * 4 + [1])
                for size in shape[rng.randint(0, len(shape)) * rng.randint(0, 1) :]
            ]
        )
        dtype = np.dtype(rng.choice(DTYPES))
        values = data.integers(-8 * (dtype.kind in "if"), 9, own) / (4 if dtype.kind == "f" else 1)
        if dtype.kind == "f" and rng.random() < 0.1:
            values = np.where(data.random(own) < 0.05, np.nan, values)
        view = (
            rng.choice(
                ["x"] * 6
                + ["x[::2]", "x[1:]", "x.T" if len(own) == 2 else "x"]
                + ["x[::-1]"] * has_negative_strides
            )
            if own
            else "x"
        )
        is_alias = k > 0 and rng.random() < 0.15 and view != "x.T"
        buffers.append(np.array(values % 2 if dtype.kind == "b" else values).astype(dtype))
        views.append((0 if is_alias else k, view))
    return buffers, views


def draw(rng, *, has_negative_strides=True):
    program = Program("", *_arguments(rng, has_negative_strides=has_negative_strides), [], 1e-9)
    values = {f"v{k}": value for k, value in enumerate(program.arguments()[1])}
    head, lines, rounded, known = f"def f({', '.join(values)}):", [], set(), {"np": np}
    may_fail = rng.random() < 0.15
    for _ in range(rng.randint(1, 9)):
        kind = rng.choice([SMOOTH] * 4 + [ROUNDING, SHARP, SHARP, WRITES, WRITES])
        exact = [name for name in values if name not in rounded]
        usable = [*values] if kind is SMOOTH else exact
        a = rng.choice(usable[-3:] + usable)
        shape, other = values[a].shape, rng.choice(exact)
        mask = rng.choice([name for name in exact if values[name].shape == shape] or [other])
        length = max(shape[0], 1) if shape else 1
        line = rng.choice(templates(kind)).format(
            a=a,
            w=a,
            b=rng.choice([name for name in usable if _fits(values[name], values[a]) or may_fail]),
            s=_slices(rng, shape),
            x=rng.randint(-len(shape), len(shape) - 1) if shape else 0,
            k=f"(({other} > 0) * {rng.randint(-length, length - 1 + may_fail)}"
            f" + ({other} < 0) * {rng.randint(-length, 0)})",
            m=f"({mask} > {rng.choice([0, 0, 1, 99])})",
            n=rng.choice([2, 3, -1, 1, 0.5, -1.5, 2.0, 300, True, "np.float32(2)", "np.int64(3)"]),
            t=repr(rng.choice(DTYPES)),
            i=rng.randint(-3, 3),
            j=rng.randint(0, 2),
            mode=repr(rng.choice(["edge", "wrap", "reflect", "symmetric"])),
            side=repr(rng.choice(["left", "right"])),
        )
        name = f"v{len(values)}"
        used = [values[word] for word in set(re.findall(r"v\d+", line))]
        line = line if kind is WRITES else f"{name} = {line}"
        is_risky = any(not _is_exact(value) for value in used) and kind in (SHARP, WRITES)
        casts = kind is WRITES or "astype" in line or "dtype=" in line
        is_undefined = casts and any(
            v.dtype.kind == "f"
            and (np.isnan(v).any() or ((v < 0).any() and "u" in line + values[a].dtype.kind))
            for v in used
        )
        if (
            is_risky
            or (is_undefined and (kind is not WRITES or values[a].dtype.kind != "f"))
            or max(v.size for v in used) > 400_000
            or ("< 0) *" in line and values[a].size * values[other].size > 20_000_000 * length)
        ):
            continue
        try:
            exec(line, known, scope := dict(values))
        except MemoryError:
            continue
        except Exception:
            if may_fail:
                lines.append(line)
                break
            continue
        lines.append(line)
        values.update(scope)
        if name in values and not isinstance(values[name], np.ndarray | np.generic):
            del values[name]
        elif name in values:
            is_half = "f2" in (values[name].dtype.str[1:], *(v.dtype.str[1:] for v in used))
            folds_halves = is_half and re.search("sum|dot|prod", line)
            if (
                kind is ROUNDING
                or folds_halves
                or rounded.intersection(re.findall(r"v\d+", line))
                or not _is_exact(values[name])
            ):
                rounded.add(name)
        sizes = [v.dtype.itemsize for v in values.values() if v.dtype.kind == "f"]
        program.tolerance = max(program.tolerance, {2: 0.1, 4: 2e-4}.get(min(sizes, default=8), 0))
    results = [*values][-1:] + [name for name in values if rng.random() < 0.2]
    program.rounded = [name in rounded for name in results]
    lines.insert(rng.randint(0, len(lines)), "detour and np.ndim(v0)")
    program.text = "\n    ".join([head, *lines, f"return {', '.join(results)},"])
    return program


def _outcome(function, arguments):
    try:
        return function(*arguments)
    except (
        ValueError,
        TypeError,
        IndexError,
        OverflowError,
        AttributeError,
        ZeroDivisionError,
    ) as error:
        return error


def check(program, convert=np.array, fetch=None):
    """Without `fetch` the arrays are NumPy's, whose scalars and views must be kept too.

    The first call is recorded, the second may be replayed, and the third leaves the replay midway.
    """
    exec(program.text, names := {"np": np})
    fused = kiln.fuse(names["f"])
    for names["detour"] in (False, False, True):
        _check_call(program, fused, convert, fetch)


def _check_call(program, fused, convert, fetch):
    (buffers, arguments), (their_buffers, theirs) = program.arguments(), program.arguments(convert)
    expected, found = _outcome(fused.__wrapped__, arguments), _outcome(fused, theirs)
    host = fetch or np.asarray
    if isinstance(expected, Exception) or isinstance(found, Exception):
        family = next(
            (kind for kind in (IndexError, TypeError, ValueError) if isinstance(expected, kind)),
            type(expected),
        )
        assert isinstance(found, family), f"{found!r:.200} for {expected!r:.150}"
    else:
        for wanted, one, is_rounded in zip(expected, found, program.rounded, strict=True):
            if not fetch:
                assert type(one) is type(wanted)
                shared = [np.shares_memory(one, b) for b in their_buffers]
                assert shared == [np.shares_memory(wanted, b) for b in buffers]
            one, wanted = host(one), np.asarray(wanted)
            assert (one.dtype, one.shape) == (wanted.dtype, wanted.shape)
            if not is_rounded:
                np.testing.assert_array_equal(one, wanted)
            elif program.tolerance < 0.1 or wanted.size * max(b.size for b in buffers) < 1000:
                scale = 1 + np.abs(np.nan_to_num(wanted.astype("f8"), posinf=0, neginf=0)).max(
                    initial=0
                )
                np.testing.assert_allclose(one, wanted, rtol=0, atol=program.tolerance * scale)
    for one, wanted in zip(their_buffers, buffers, strict=True):
        np.testing.assert_array_equal(host(one), wanted)


@contextlib.contextmanager
def planned_as_for_a_gpu():
    """The CPU then runs the kernels that only a GPU would get."""
    planning = program_module.lowerings
    with mock.patch.object(
        program_module, "lowerings", lambda work, **_: planning(work, on_gpu=True)
    ):
        cached.clear()
        yield
    cached.clear()


def main(seed, count, name=""):
    warnings.simplefilter("ignore")
    if name == "as-gpu":
        with planned_as_for_a_gpu():
            return main(seed, count)
    module = name and importlib.import_module(name)
    ways = {
        "cupy": lambda: (module.asarray, module.asnumpy),
        "torch": lambda: (
            lambda a: module.from_numpy(a).to("cuda" if kiln.gpu_count() else "cpu"),
            lambda t: t.cpu().numpy(),
        ),
    }
    failed = 0
    for own in range(int(seed), int(seed) + int(count)):
        program = draw(random.Random(own), has_negative_strides=name != "torch")
        try:
            check(program, *ways.get(name, tuple)())
        except Exception as error:
            failed += 1
            given = [
                (view, program.buffers[k].shape, program.buffers[k].dtype.name, k)
                for k, view in program.views
            ]
            print(f"seed {own}: {given}\n{program.text}\n{error!r:.400}\n", flush=True)
    print(f"{int(count) - failed} passed, {failed} failed, 0 skipped")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
