"""A fold of one's own is tried on samples before it runs."""

import kiln
import numpy as np
import pytest
from scipy.sparse import csr_array


def single(identity, combine, **more):
    return {"fields": ["v"], "identity": [identity], "combine": [combine], **more}


@pytest.mark.parametrize(
    ("fold", "dtype", "words"),
    [
        (single("0", "left.v - right.v"), "int64", "is not associative"),
        (single("0", "(left.v + right.v) / 2"), "float32", "is not associative"),
        (single("0", "maximum(left.v + right.v, 0)"), "float64", "is not associative"),
        (single("1", "left.v + right.v"), "float64", "beside its identity"),
        (single("0", "where(right.v != 0, right.v, left.v)", commutes=True), "int32", "commute"),
    ],
)
@pytest.mark.parametrize("text", ["lambda x: own(x)", "lambda x: own(x + x[k] for k in range(2))"])
def test_a_fold_that_breaks_a_law_is_refused(text, fold, dtype, words):
    with pytest.raises(kiln.Error, match=f"the fold own .*{words}"):
        kiln.kernel(text, folds={"own": fold})(np.ones(4, dtype))


def test_a_loaded_table_is_tried_too(tmp_path):
    (tmp_path / "t.toml").write_text("""version = 1
        namespace = "t"
        fold.gap = { fields = ["v"], identity = ["0"], combine = ["abs(left.v - right.v)"] }
        map_reduce.gaps = { in = ["x"], expr = "x", op = "gap" }""")
    with pytest.raises(kiln.Error, match="gaps: the fold gap is not associative"):
        kiln.load(tmp_path / "t.toml").gaps(np.ones(3))


def test_folds_that_hold_only_for_their_own_terms_or_up_to_rounding_are_taken():
    folds = {
        "stretch": {
            "fields": ["total", "head", "tail", "best"],
            "identity": ["0", "0", "0", "0"],
            "combine": [
                "left.total + right.total",
                "maximum(left.head, left.total + right.head)",
                "maximum(right.tail, right.total + left.tail)",
                "maximum(maximum(left.best, right.best), left.tail + right.head)",
            ],
        },
        "soft": single("-inf", "log(exp(left.v) + exp(right.v))", commutes=True),
        "largest": single("0", "maximum(left.v, right.v)"),
    }
    text = """def f(x):
        p = maximum(x, 0)
        return stretch(x, p, p, p).best, soft(x), largest(x)"""
    x = np.array([1, -3, 2, -1, 2], "float32")
    assert kiln.kernel(text, folds=folds)(x) == pytest.approx((3, np.logaddexp.reduce(x), 2))


SPAN = {
    "span": {
        "fields": ["low", "high"],
        "identity": ["inf", "-inf"],
        "combine": ["minimum(left.low, right.low)", "maximum(left.high, right.high)"],
        "commutes": True,
    }
}


def test_a_named_fold_gives_each_of_its_fields():
    x = np.array([1.0, -3, 2, 7, 4, 5])

    def spans(call, segments=None):
        more = ", width" if segments else ""
        text = f"def f(x{more}):\n r = {call}\n return r.high - r.low, r.low"
        return kiln.kernel(text, folds=SPAN, segments=segments)

    assert spans("span(x, x)")(x) == (10, -3)
    assert np.array_equal(spans("span(x, x)", "width")(x, width=3), [[5, 3], [-3, 4]])
    running = spans("cumspan(x, x)", "width")(x, width=3)
    assert np.array_equal(running, [[0, 4, 5, 0, 3, 3], [1, -3, -3, 7, 4, 4]])
    so_far = spans("span((x[k], maximum(x[k], x)) for k in range(i + 1))")(x)
    assert np.array_equal(so_far, [[0, 4, 5, 10, 10, 10], [1, -3, -3, -3, -3, -3]])


def test_a_named_fold_over_a_matrix_row():
    text = "def f(A, x):\n r = span((a, x[j]) for a, j in A)\n return r.low, r.high"
    matrix = kiln.SparseMatrix(csr_array([[1.0, 2, 0], [0, 4, 3]]), device="cpu")
    found = kiln.kernel(text, folds=SPAN)(matrix, np.array([5.0, 6, 7]))
    assert np.array_equal(found, [[1, 3], [6, 7]])
