"""Rows whose source is a sparse product: y = alpha A x + beta y, and fused rows with a matrix."""

from collections.abc import Iterator

from ..family import Context, ExpressionFamily, Shorthand, joined, struct_name
from ..functions import Function, Functions
from ..keys import Keys
from ..lowering import Lowering
from ..model import Body, Entry, Kernel
from ..scope import Scope
from ..statements import run_body
from .reduce import REDUCE

CSR_LANES = (1, 2, 4, 8, 16, 32)
STAGED_HACK_SIZE = 32
"""As `hack_size` in src/families/spmv/tuning.hpp."""
SCALED_PRODUCT = Keys(
    {
        "matrix": "A",
        "in": ["x"],
        "inout": ["y"],
        "scalars": ["alpha", "beta"],
        "body": "scaled = alpha * (A @ x)\ny = where(beta == 0, scaled, scaled + beta * y)",
    }
)


def _variants(keys: Keys, hack_sizes: tuple[int, ...]) -> Iterator[tuple[str, int]]:
    """Each skeleton, with its threads per row or its hack size."""
    formats = keys.choices("formats", "format", ("csr", "hll"), ("csr", "hll"))
    if "csr" in formats:
        yield from (("csr_lanes", lanes) for lanes in CSR_LANES)
        yield "csr_balanced", 0
    if "hll" in formats:
        yield from (("hll", size) for size in hack_sizes)


def _passes(body: Body, instance: str) -> list[str]:
    """A fold that does not commute takes a second pass: see src/families/spmv/row.hpp."""
    if not body.is_ordered:
        return [f"{instance}(launch, row);"]
    return [
        f"{instance}(past_terms(launch, row), LeavingTerms<decltype(row)>(launch, row));",
        "reduce(past_terms(launch, row), TakingTerms<decltype(row)>(launch, row));",
    ]


def _bounds(body: Body, skeleton: str) -> str:
    folds = f"ProductRow<{struct_name(body)}>::folds"
    return f"tuning::spmv_threads, tuning::{skeleton}_blocks_per_sm({body.t.size}, {folds})"


def _further_entries(body: Body, skeleton: str, size: int, parameters: str) -> Iterator[Entry]:
    """What only some matrices need."""
    if skeleton == "csr_balanced":
        yield Entry("tuning::spmv_threads", parameters, _passes(body, "pack_popular")[0], "_pack")
        bounds = "tuning::popular_groups * tuning::spmv_threads"
        yield Entry(bounds, parameters, _passes(body, "csr_popular")[0], "_popular")
    if skeleton == "hll" and size == STAGED_HACK_SIZE:
        for name, instance in (("staged", f"hll<{size}, true>"), ("short", f"hll_short<{size}>")):
            call = _passes(body, instance)[0]
            yield Entry(_bounds(body, f"hll_{name}"), parameters, call, f"_{name}")


class Spmv(Shorthand, ExpressionFamily):
    section = folder = "spmv"

    def lower(self, keys: Keys, scope: Scope) -> Body:
        keys.allow("formats", "types")
        row = Lowering(SCALED_PRODUCT, scope)
        run_body(row)
        return row.finish(self)

    def members(self, body: Body) -> list[str]:
        return [f"using Product = {body.t.name};", "using Own = Tuple<Matrix, const Product*>;"]

    def reference(self, body: Body) -> list[str]:
        return REDUCE.reference(body)

    def kernels(self, name: str, body: Body, keys: Keys, context: Context) -> Iterator[Kernel]:
        row = f"ProductRow<{struct_name(body)}>"
        parameters = f"Launch launch, {row} row"
        start = ("const auto& launch = as<Launch>(job);", f"auto row = unpack<{row}>(operands);")
        for skeleton, size in _variants(keys, context.hack_sizes):
            first, *later = _passes(body, f"{skeleton}<{size}>" if size else skeleton)
            is_tiled = skeleton != "csr_lanes"
            bounds = _bounds(body, skeleton) if is_tiled else "tuning::spmv_threads"
            gpu = (
                Entry(bounds, parameters, first),
                *(Entry("tuning::reduce_threads", parameters, call, "_terms") for call in later),
                *_further_entries(body, skeleton, size, parameters),
            )
            cpu = (*start, first, *later) if is_tiled else ()
            variant = f"{skeleton}{size or ''}"
            kernel = joined(name, body.label, variant)
            yield Kernel(kernel, skeleton, body.suffix, gpu, cpu, variant, size, body)

    def functions(self, maker: Functions) -> list[Function]:
        a, x, y, alpha, beta = maker.body.operands
        vector = f"::kiln::DeviceVec<{maker.body.t.cpp}>"
        one, zero = (f"::kiln::Scalar<{maker.body.t.cpp}>({number})" for number in (1, 0))
        plain, scaled = ["A", "x", "y", one, zero], ["A", "x", "y", "alpha", "beta"]
        allocating = [
            f"auto y = {vector}::uninitialized(A.rows(), A.device());",
            f"{maker.call(plain)};",
            "return y;",
        ]
        return [
            maker.queued([a, x, y], plain),
            maker.queued([a, x, alpha, beta, y], scaled),
            maker.function(vector, [a, x], allocating),
            maker.short([a, x, alpha, beta, y], scaled, []),
        ]


SPMV = Spmv()
