"""Rows whose source is a sparse matrix: y = alpha A x + beta y, and fused rows with a matrix."""

from collections.abc import Iterator
from dataclasses import replace

from ..ir.dtypes import F64
from ..ir.model import Body, Entry, Kernel, Role, joined
from ..ir.tree import Kind, has
from ..language.keys import Keys
from ..language.lowering import Lowering
from ..language.scope import Scope
from ..language.statements import run_body
from ..printers.functions import Function, Functions
from ..printers.reference import across
from ..printers.structs import tuple_of
from .family import Context, ExpressionFamily, Shorthand
from .reduce import REDUCE

CSR_LANES = (1, 2, 4, 8, 16, 32)
STAGED_HACK_SIZE = 32
"""As `hack_size` in src/families/spmv/tuning.hpp."""
SCALED_PRODUCT = {
    "in": ["x"],
    "inout": ["y"],
    "scalars": ["alpha", "beta"],
    "body": "scaled = alpha * (A @ x)\ny = where(beta == 0, scaled, scaled + beta * y)",
}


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


def _row(body: Body) -> str:
    return f"{'FoldingRow' if body.across else 'ProductRow'}<{body.struct_name}>"


def _is_like_product(body: Body) -> bool:
    """Whether the tuned kernels can run it: they hand a term an entry and one element, and hold a
    total in the room of either."""
    if not body.across:
        return True
    vectors, terms = [o for o in body.operands if o.multiplied], body.entry_terms
    room = max(operand.dtype.size for operand in vectors + body.having(Role.MATRIX))
    others = (Kind.INDEX, Kind.ELEMENT, Kind.COLUMN, Kind.GATHER, Kind.LOOP)
    return (
        len(vectors) == len(terms) == 1 and terms[0].dtype.size <= room and not has(terms, *others)
    )


def _bounds(body: Body, skeleton: str) -> str:
    sizes = f"{_row(body)}::value_bytes, {_row(body)}::folds"
    return f"tuning::spmv_threads, tuning::{skeleton}_blocks_per_sm({sizes})"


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
        keys.allow("formats", "types", "mixed")
        return self._scaled_product(scope, "A")

    def _scaled_product(self, scope: Scope, matrix: str) -> Body:
        row = Lowering(Keys({"matrix": matrix, **SCALED_PRODUCT}), scope)
        run_body(row)
        return row.finish(self)

    def _bodies(self, keys: Keys, context: Context) -> Iterator[Body]:
        yield from super()._bodies(keys, context)
        if keys.flag("mixed"):
            yield replace(self._scaled_product(Scope(F64), "A: f32"), key_suffix="mixed")

    def members(self, body: Body) -> list[str]:
        vectors = (f"const {o.dtype.in_memory}*" for o in body.operands if o.multiplied)
        entry = body.having(Role.MATRIX)[0].dtype.name
        return [f"using Entry = {entry};", f"using Own = {tuple_of(['Matrix', *vectors])};"]

    def reference(self, body: Body) -> list[str]:
        return across(body) + REDUCE.reference(body)

    def kernels(self, name: str, body: Body, keys: Keys, context: Context) -> Iterator[Kernel]:
        row = _row(body)
        parameters = f"Launch launch, {row} row"
        start = ("const auto& launch = as<Launch>(job);", f"auto row = unpack<{row}>(operands);")
        variants = list(_variants(keys, context.hack_sizes))
        for skeleton, size in variants if _is_like_product(body) else [("any_layout", 0)]:
            instance = f"{skeleton}<{size}>" if size else skeleton
            first, *later = _passes(body, instance)
            is_tuned = skeleton in ("csr_balanced", "hll")
            bounds = _bounds(body, skeleton) if is_tuned else "tuning::spmv_threads"
            if skeleton == "csr_lanes" and body.across:
                bounds += ", tuning::folding_lanes_blocks_per_sm"
            gpu = (
                Entry(bounds, parameters, first),
                *(Entry("tuning::reduce_threads", parameters, call, "_terms") for call in later),
                *_further_entries(body, skeleton, size, parameters),
            )
            is_folding = body.across and skeleton != "any_layout"
            on_cpu = _passes(body, f"fold_like_product<{size}>" if is_folding else instance)
            cpu = (*start, *on_cpu) if skeleton != "csr_lanes" else ()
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
