"""The ufuncs of fused functions, to the last bits and the ends of their ranges."""

import kiln
import numpy as np
import pytest
import scipy.sparse
import scipy.special
from like_numpy import assert_like_numpy, normal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int8", "uint64", "bool"])
def test_every_ufunc(dtype):
    values = [0.0, -0.0, 1, -1, 0.5, 2.5, -3, 7, 100, 1e-4, 3e4]
    x = (
        np.array(values + [np.inf, -np.inf, np.nan] * ("float" in dtype))
        .astype("int64" if "int" in dtype else dtype)
        .astype(dtype)
    )
    ufuncs = {f for f in vars(np).values() if isinstance(f, np.ufunc) and not f.signature}
    ufuncs = sorted(ufuncs | {scipy.special.erf, scipy.special.expit}, key=lambda f: f.__name__)

    a, b = np.meshgrid(x, x)

    def each(a, b, chosen):
        return [f(*(a, b)[: f.nin]) for f in chosen]

    def takes(f):
        try:
            return each(a, b, [f])
        except (TypeError, ValueError):
            return None

    chosen = [f for f in ufuncs if takes(f)]
    for f, found, expected in zip(
        chosen, kiln.fuse(each)(a, b, chosen), each(a, b, chosen), strict=True
    ):
        result = np.array(expected).dtype
        rtol = 4 * np.finfo(result).eps if result.kind == "f" else 0
        np.testing.assert_allclose(
            np.array(found), expected, rtol, 1e-30, strict=True, err_msg=f.__name__
        )
    left = set() if "float" in dtype else {"reciprocal"}
    assert set(kiln.fuse(each).explain(a, b, chosen).delegated) <= left


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_the_ufuncs_of_a_floats_bits(xp, dtype):
    limits = np.finfo(dtype)
    x = np.array([0, limits.smallest_subnormal, limits.tiny, 0.3, 1, 2, limits.max, np.inf], dtype)
    x = np.concatenate([x, -x, np.array([np.nan], dtype)])
    exponents = np.array([-(2**40), -1075, -150, -25, -1, 0, 3, 127, 1024, 2**40])

    def f(x, k):
        return np.nextafter(x[:, None], x), np.spacing(x), np.ldexp(x[:, None], k), *np.frexp(x)

    assert_like_numpy(xp, f, x, exponents, rtol=0)


@pytest.mark.parametrize(("dtype", "end"), [("float32", 110), ("float64", 750)])
def test_exp_over_its_whole_range(xp, dtype, end):
    x = np.concatenate([np.linspace(-end, end, 200_001), [-np.inf, np.inf, np.nan]]).astype(dtype)
    found, limits = xp.host(kiln.fuse(lambda x: np.exp(x))(xp(x))), np.finfo(dtype)
    expected = np.exp(x.astype(np.longdouble)).astype(dtype)
    np.testing.assert_allclose(found, expected, 2 * limits.eps, 2 * limits.smallest_subnormal)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_quotients_are_rounded_as_numpys(xp, dtype):
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    ends = [0, limits.smallest_subnormal, limits.tiny, 1, 3, 49, limits.max / 3, limits.max, np.inf]
    ends = np.array([*ends, *np.negative(ends), np.nan], dtype)
    wide = np.ldexp(rng.uniform(-1, 1, 999), rng.integers(limits.minexp - 20, limits.maxexp, 999))
    for x in (ends, wide.astype(dtype)):
        tolerances = {"rtol": 2 * limits.eps, "atol": limits.smallest_subnormal}
        assert_like_numpy(xp, lambda x: x[:, None] / x, x, **tolerances)
    assert_like_numpy(xp, lambda x: np.copysign(1, x[:, None] / x), ends[[1, 3, 7, 10, 16]], rtol=0)
    assert_like_numpy(xp, lambda x: x[:, None] / x, normal(1000, dtype=dtype), rtol=0)


def test_integer_powers_and_divisors(xp):
    def f(a, b):
        return a**b, 3**b, a**70, np.gcd(a, b), np.lcm(a, -b)

    a, b = np.array([[-(2**63)], [-12], [0], [1], [3], [18]]), np.array([0, 1, 8, 39, 64])
    assert_like_numpy(xp, f, a, b, rtol=0)
    assert kiln.fuse(f).explain(xp(a), xp(b)).delegated == []
    with pytest.raises(ValueError, match="negative integer powers"):
        kiln.fuse(f)(xp(a), xp(b - 1))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_the_magnitudes_of_complex_numbers(xp, dtype, request):
    z = (normal(30, 20) + 1j * normal(20, 30).T).astype(dtype)
    z[0, :4] = 0, 1e30 + 1e30j, complex(np.nan, np.inf), 1e-30j
    if "jax" in request.node.name:  # JAX computes these itself, and on a GPU makes that one NaN.
        z[0, 2] = np.inf
    for view in (z, z.T):
        assert_like_numpy(xp, lambda z: abs(z) + np.abs(z[::-1]), view, rtol=1e-6)


@pytest.mark.parametrize("axis", [None, 0, (0, 2)])
def test_a_variance_far_from_zero(xp, axis):
    x = normal(500, 6, 5) + 1e9
    x[0, 0, 0] += 1e3
    x[:, 1], x[7, 2, 0], x[0, 3, 0], x[9, 4, 0] = 0.1, np.inf, np.inf, 1e200
    for part in (x[:, :1], x[:, 1:2], x[:, 2:], x[:, 4:]):
        assert_like_numpy(xp, lambda x: np.var(x, axis), part.copy(), rtol=1e-9, atol=1e-28)
