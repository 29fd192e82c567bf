"""kiln's own rows and hash tables."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import kiln
import numpy as np
import pytest


def test_built_in_rows(xp):
    x, key = xp([3, 1, 2], "float32"), xp([7, 7, 4], "int32")
    assert xp.host(kiln.dot(x, x)) == 14
    assert xp.host(kiln.exclusive_scan(key)).tolist() == [0, 7, 14]
    assert xp.host(kiln.exclusive_scan(key, 5)).tolist() == [5, 12, 19]
    assert xp.host(kiln.select_greater(x, 1.5)).tolist() == [3, 2]
    assert [xp.host(r).tolist() for r in kiln.sum_by_key(key, x)] == [[7, 4], [4, 2]]
    assert xp.host(kiln.segmented_sum(x, xp([0, 1, 3]))).tolist() == [3, 3]
    assert "dot" in dir(kiln)
    assert not hasattr(kiln, "dott")
    with pytest.raises(TypeError, match="dot: 'b' must be an array of f32"):
        kiln.dot(x, key)
    with pytest.raises(ValueError, match="does not fit i32"):
        kiln.select_greater(key, 2**40)


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_sums_of_32_bit_integers_are_numpys(xp, dtype):
    host = np.full(5, 2**30, dtype)
    x, running = xp(host), np.cumsum(host)
    found = [kiln.reduce_sum(x), kiln.inclusive_scan(x), kiln.exclusive_scan(x, kiln.reduce_max(x))]
    found.append(kiln.segmented_sum(x, xp([0, 5])))
    expected = [host.sum(), running, running, running[-1:]]
    if dtype == "int32":
        found += [kiln.map_add_reduce(x, xp([0] * 5, dtype)), kiln.map_mul_scalar_reduce(x, 1)]
        found.append(kiln.sum_by_key(x, x)[1])
        expected += [host.sum(), host.sum(), running[-1:]]
    for one, wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(xp.host(one), wanted, strict=True)


def test_an_out_of_32_bits_chooses_a_sum_in_32_bits(writable):
    x = writable([1, 2, 3], "int32")
    assert writable.host(kiln.inclusive_scan(x, out=x)).tolist() == [1, 3, 6]
    assert writable.host(kiln.map_add_scalar(x, kiln.reduce_sum(x))).tolist() == [11, 13, 16]
    with pytest.raises(ValueError, match="does not fit i32"):
        kiln.map_add_scalar(x, writable(2**40))


def test_a_scalar_result_can_be_the_next_out(writable):
    total = kiln.reduce_sum(writable([1.0, 2]))
    assert kiln.reduce_sum(writable([5.0, 5]), out=total) is total
    assert writable.host(total) == 10
    with pytest.raises(ValueError, match="read-only"):
        kiln.reduce_sum(np.ones(2), out=np.float64(0))


def test_a_hash_map(xp):
    table = kiln.HashMap("int64", np.float32, device=xp.device)
    keys = xp([7, 9, 7])
    table.insert(keys, xp([1, 2, 4], "float32"), "sum")
    table.erase(xp([9]))
    assert xp.host(table.find(keys, -1)).tolist() == [5, -1, 5]
    assert table.contains(np.array([[7], [8]])).tolist() == [[True], [False]]
    assert [xp.host(r).tolist() for r in table.entries(like=keys)] == [[7], [5]]
    assert xp.host(kiln.kernel("lambda H, k: np.sum(H.get(k, 1))")(table, keys)) == 11
    kiln.kernel("def count(H, k):\n H[k] += 1")(table, xp(range(1000)))
    assert (len(table), table.find(np.array([7]), 0)[0]) == (1000, 6)
    with pytest.raises(TypeError, match="'keys' must be i64, not i32"):
        table.erase(xp([9], "int32"))


def test_threads_share_a_table():
    table = kiln.HashMap("int64", "int64")
    keys = np.arange(20_000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: table.insert(keys, keys, "sum"), range(16)))
    assert (table.find(keys, 0) == 16 * keys).all()


def test_the_last_of_equal_keys_stays(xp):
    table = kiln.HashMap("int64", "int64", device=xp.device)
    table.insert(xp(np.arange(100_000) % 10), xp(np.arange(100_000)))
    assert table.find(np.arange(10), 0).tolist() == list(range(99_990, 100_000))
    table.clear()
    assert len(table) == 0


def test_a_function_with_a_result_grows_its_table(xp):
    table = kiln.HashMap("int64", "int64", device=xp.device)
    count = kiln.kernel("def count(H, k):\n H[k] += 1\n return np.sum(k)")
    assert (xp.host(count(table, xp(range(10_000)))), len(table)) == (49_995_000, 10_000)


def test_rows_and_tables_can_be_pickled(xp):
    table = kiln.HashMap("int32", "float32", device=xp.device)
    table.insert(xp([4, -1], "int32"), xp([1, 2], "float32"))
    dot, copy = pickle.loads(pickle.dumps((kiln.dot, table)))
    table.clear()
    found = copy.find(xp([-1, 4, 5], "int32"), 7)
    assert (copy.device, xp.host(found).tolist()) == (table.device, [2, 1, 7])
    assert xp.host(dot(found, found)) == 54
