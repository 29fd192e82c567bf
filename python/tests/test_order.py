"""Sorts, merges and joins: called by name, and as NumPy's functions under kiln.fuse."""

import kiln
import numpy as np
import pytest
from like_numpy import assert_like_numpy, normal


def few(*shape, dtype="float32", seed=0):
    """With many equal keys, and among floats some NaNs and infinities."""
    rng = np.random.default_rng(seed)
    keys = rng.integers(0, 40, shape).astype(dtype)
    if keys.dtype.kind == "f":
        keys[rng.random(shape) < 0.03] = np.nan
        keys[rng.random(shape) < 0.03] = np.inf
    return keys


def same(xp, found, expected):
    np.testing.assert_array_equal(xp.host(found), expected, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64"])
@pytest.mark.parametrize("shape", [(1000,), (3, 4, 50), (2, 0), (0, 3)])
def test_sorts_run_along_the_last_axis(xp, dtype, shape):
    host = few(*shape, dtype=dtype)
    keys, order = xp(host), np.argsort(-host, stable=True)
    same(xp, kiln.sort(keys), np.sort(host))
    same(xp, kiln.argsort(keys, descending=True), order)
    places = xp(np.broadcast_to(np.arange(shape[-1]), shape).copy())
    same(xp, kiln.sort_by_key(keys, places, descending=True)[1], order)
    for k in (5, 5000):
        values, indices = kiln.top_k(keys, k)
        same(xp, indices, order[..., :k])
        same(xp, values, np.take_along_axis(host, order[..., :k], -1))
    same(xp, keys, host)


def test_offsets_and_fields(xp):
    keys, offsets = xp([3, 1, 2, 9, 7], "int32"), xp([0, 3, 3, 5], "int32")
    same(xp, kiln.sort(keys, offsets=offsets), np.int32([1, 2, 3, 7, 9]))
    same(xp, kiln.argsort(keys, offsets=offsets), np.int64([1, 2, 0, 4, 3]))
    same(
        xp, kiln.top_k(keys, 3, offsets=offsets)[1], np.int64([[0, 2, 1], [-1, -1, -1], [3, 4, -1]])
    )

    a, b = few(2, 300, dtype="uint8"), few(2, 300, dtype="float64", seed=1)
    order = np.lexsort((-b, a))
    same(xp, kiln.argsort((xp(a), xp(b)), descending=(False, True)), order)
    (_, top), _ = kiln.top_k((xp(a), xp(b)), 9, largest=(False, True))
    same(xp, top, np.take_along_axis(b, order[:, :9], -1))
    years, days = kiln.unique(kiln.sort((xp([2, 1, 2, 1]), xp([5.0, 3, 5, 4]))))
    assert (xp.host(years).tolist(), xp.host(days).tolist()) == ([1, 1, 2], [3, 4, 5])


def test_merges_sets_partitions_and_joins(xp):
    a, b = xp([1, 2, 2, 2, 5]), xp([2, 2, 3])
    results = {
        kiln.merge: [1, 2, 2, 2, 2, 2, 3, 5],
        kiln.set_union: [1, 2, 2, 2, 3, 5],
        kiln.set_intersection: [2, 2],
        kiln.set_difference: [1, 2, 5],
        kiln.set_symmetric_difference: [1, 2, 3, 5],
    }
    for function, expected in results.items():
        same(xp, function(a, b), np.int64(expected))
        same(xp, function(-a, -b, descending=True), -np.int64(expected))
    _, values = kiln.merge_by_key(a, xp(np.arange(5.0)), b, xp([7.0, 8, 9]))
    same(xp, values, np.float64([0, 1, 2, 3, 7, 8, 9, 4]))
    assert [xp.host(part).tolist() for part in kiln.partition(a, a == 2)] == [[2, 2, 2], [1, 5]]

    left, right = xp([5.0, np.nan, 2, -0.0]), xp([2.0, np.nan, 0, 2])
    assert [xp.host(side).tolist() for side in kiln.join(left, right)] == [[2, 2, 3], [0, 3, 2]]
    same(xp, kiln.join(left, right, how="left")[1], np.int64([-1, -1, 0, 3, 2]))
    same(xp, kiln.join(left, right, how="semi"), np.int64([2, 3]))
    same(xp, kiln.join(left, right, how="anti"), np.int64([0, 1]))
    assert len(kiln.join(left, right[:0])[0]) == 0


def test_mistakes_are_named(xp):
    keys = xp([3.0, 1, 2, 0])
    with pytest.raises(kiln.Error, match="must rise from 0"):
        kiln.sort(keys, offsets=xp([0, 3, 2, 4]))
    with pytest.raises(kiln.Error, match="not sorted"):
        kiln.merge(keys, keys)
    with pytest.raises(kiln.Error, match="not sorted"):
        kiln.set_union(keys, keys)
    with pytest.raises(ValueError, match="one axis beside 'offsets'"):
        kiln.sort(keys.reshape(2, 2), offsets=xp([0, 4]))
    with pytest.raises(ValueError, match="2 fields but 1 directions"):
        kiln.sort((keys, keys), descending=[True])
    with pytest.raises(TypeError, match="'right_keys' must be f64, not i64"):
        kiln.join(keys, xp([1]))
    with pytest.raises(ValueError, match="'how' is 'outer'"):
        kiln.join(keys, keys, how="outer")


def written_through_a_slice(x):
    whole = np.sort(x)
    top = whole[..., -2:]
    x[...] = 0
    top[...] = 7
    return whole


def written_through_a_reshape(x):
    top = np.sort(x)[..., -2:]
    top.reshape(-1)[:] = 7  # Of a copy, since the rows of a slice have gaps between them.
    return top


def sorted_in_place(x):
    x.sort(axis=0)
    return x[1]


FUSED = {
    "sorts": lambda x: (
        np.sort(x),
        np.sort(x, 0),
        np.sort(x.T + 1, 1),
        np.sort(x, None),
        np.sort(x > 9),
    ),
    "argsorts": lambda x: (np.argsort(x, 1, stable=True), x.argsort(kind="stable")),
    "lexsort": lambda x: (np.lexsort((x[0], x[1] > 20, x[2] // 9)), np.lexsort(x, axis=0)),
    "medians": lambda x: (np.median(x), np.median(x, 1), np.median(x, (0, 2), keepdims=True)),
    "quantiles": lambda x: (
        np.quantile(x, 0.25, axis=0),
        np.quantile(x[0, 0, :3], 0.5),
        np.percentile(x, [0, 37.5, 100], axis=(1, 0), keepdims=True),
    ),
    "unique": lambda x: (np.unique(x), *np.unique(x, True, True, True)),
    "isin": lambda x: (np.isin(x, x[0, 0, :5]), np.isin(x, [1, 7, 300], invert=True)),
    "aliases": written_through_a_slice,
    "reshaped": written_through_a_reshape,
    "in place": sorted_in_place,
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", ["float32", "int16"])
@pytest.mark.parametrize("name", FUSED)
def test_numpys_functions_run_on_kilns_sorts(xp, name, dtype):
    if xp.name == "jax" and name in ("aliases", "reshaped", "in place"):
        pytest.skip("JAX's arrays cannot be written")
    x = few(3, 4, 21, dtype=dtype)
    assert_like_numpy(xp, FUSED[name], x, rtol=1e-6)
    assert kiln.fuse(FUSED[name]).explain(xp(x)).delegated == []


SLICES = {
    "smallest": lambda x: np.sort(x)[:, :3],
    "largest": lambda x: np.sort(x, axis=-1)[:, ::-1][:, :7] * 2,
    "last of columns": lambda x: np.sort(x, axis=0)[-2:, 5:],
    "one row": lambda x: np.sort(x, axis=0)[-1],
    "first indices": lambda x: np.argsort(x, stable=True)[..., 1:9:2],
    "last indices": lambda x: np.argsort(x, stable=True)[2, :-6:-1],
}


@pytest.mark.parametrize("dtype", ["float64", "int32"])
@pytest.mark.parametrize("name", SLICES)
def test_a_slice_of_a_sort_is_a_top_k(xp, name, dtype):
    x = few(30, 200, dtype=dtype)
    assert_like_numpy(xp, SLICES[name], x)
    plan = str(kiln.fuse(SLICES[name]).explain(xp(x)))
    assert "top_k over" in plan
    assert "sort over" not in plan


def test_slices_stay_views_while_many_small_sorts_turn_to_numpy(writable):
    def many(x):
        total = 0
        for k in range(30):
            whole = np.sort(x + k, axis=0)
            top, last = whole[-2:], np.argsort(x, stable=True)[:, -1:]
            top[...] = k
            total = total + whole.sum() + last.sum()
        return total

    assert_like_numpy(writable, many, few(6, 8, dtype="int64"))


def test_a_sort_of_an_argument_copies_nothing_first(xp):
    assert kiln.fuse(np.sort).explain(xp(normal(5, 100))).kernels == 1


def test_exclusive_scans_and_runs_of_several_fields(xp):
    before = kiln.kernel("lambda x, width: cumsum(x, exclusive=True)", segments="width")
    same(xp, before(xp([1.0, 2, 4, 8]), width=2), np.float64([0, 1, 0, 4]))
    totals = kiln.kernel("lambda a, b, x: sum(x)", segments="runs(a, b)")
    same(
        xp, totals(xp([1, 1, 1, 2]), xp([0.0, 0, 5, 5]), xp([1.0, 2, 4, 8])), np.float64([3, 4, 8])
    )


def test_rows_take_integers_and_bytes(xp):
    x = xp([1, 2, 2], "int32")
    assert xp.host(kiln.dot(x, x)) == 9
    same(xp, kiln.scan_by_key(x, xp([2**31 - 1] * 3, "int32")), np.int64([1, 1, 2]) * (2**31 - 1))
    small = xp([7, 7, 200], "uint8")
    same(xp, kiln.unique(small), np.uint8([7, 200]))
    same(xp, kiln.gather(small, x), np.uint8([7, 200, 200]))
