"""A fold of one's own is tried on samples before it runs."""

import kiln
import numpy as np
import pytest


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
