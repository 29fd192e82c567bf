import contextlib
import re
import sys

import pytest
from conftest import ROOT, run
from hypothesis import given
from hypothesis import strategies as st

from generator.errors import GeneratorError, RowError
from generator.families import FAMILIES
from generator.families.family import Context
from generator.ir.dtypes import F32, I32, U8
from generator.ir.folds import BUILT_IN
from generator.language.keys import Keys
from generator.output import emit
from generator.printers.forms import form
from generator.table import load_table, load_tables

HEAD = 'version = 1\nnamespace = "mine"\n\n'
OWN_TABLE = ROOT / "templates/patterns.toml"
TWO_RESULTS = '[fused.{}]\nin = ["a"]\nout = ["b", "c"]\nbody = "b = a; c = -a"\n'
MATRIX = '[fused.f]\nmatrix = "A"\ntable = "H: u32 -> T"\nin = ["p"]\nout = ["q"]\nbody = "q = {}"'
SCATTER = '[fused.f]\ntable = "H: i64 -> T"\nin = ["x"]\ninout = ["y"]\nbody = """\n{}\n"""'
SEGMENTS = '[fused.f]\nsegments = "{}"\nin = ["x"]\nout = ["y"]\nbody = "y = {}"'
AFFINE = """[fold.affine]
fields = ["a", "b"]
identity = ["1", "0"]
combine = ["left.a * right.a", "right.a * left.b + right.b"]
"""


def load(folder, text):
    path = folder / "t.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_table(path, (32,))


def mistake(folder, text):
    with pytest.raises(GeneratorError) as caught:
        load(folder, text)
    return str(caught.value)


def body_of(expression, dtype="i32", names=("a", "b")):
    keys = {"in": list(names), "expr": expression, "types": [dtype]}
    return FAMILIES["map"].row("row", Keys(keys), Context((32,), BUILT_IN)).bodies[0]


def rendered(table):
    files = emit.headers([table]) | emit.sources([table]) | emit.cases([table])
    return {name: render() for name, render in files.items()}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('[map.f]\nin = ["a"]\nexp = "a"', 6, "row map.f: unknown key 'exp'; did you mean 'expr'?"),
        ('[mapp.f]\nin = ["a"]', 4, "unknown family 'mapp'; did you mean 'map'?"),
        (
            '[map.f]\nin = ["alpha"]\nexpr = "alpah"',
            6,
            "unknown name 'alpah'; did you mean 'alpha'?",
        ),
        ('[map.f]\nin = ["a"]\nexpr = "sqr(a)"', 6, "unknown function 'sqr'; did you mean 'sqrt'?"),
        ('[map.f]\nin = ["a: f8"]\nexpr = "a"', 5, "unknown type 'f8'"),
        ('[map.f]\nin = ["a"]\nexpr = "a"\ntypes = ["f322"]', 7, "did you mean 'f32'?"),
        ('[map.f]\nin = ["a"]\nexpr = "a"\n[map.f]', 7, "row map.f: not valid TOML: a duplicate"),
        ('[map.f]\nin = ["a"]\nexpr = "a"\n[scan.f]', 7, "the name is taken by map.f"),
        ('[map.f]\nin = ["a", "a"]\nexpr = "a"', 5, "'a' is used twice"),
        ('[map.delete]\nin = ["a"]\nexpr = "a"', 4, "C++ reserves the name 'delete'"),
        ('[map.f]\nin = ["errno"]\nexpr = "errno"', 5, "C++ reserves"),
        ('[map.f]\nin = ["a", "b"]\nexpr = "a"', 5, "'b' is never used"),
        ('[map.f]\nin = ["a"]', 4, "the key 'expr' is missing"),
        ('[map.f]\nin = "a"\nexpr = "a"', 5, "must be a list of strings"),
        ('[map.f]\nin = ["a"]\nexpr = "a * 0.5"\ntypes = ["f32", "i32"]', 6, "(with T = i32)"),
        ('[map_reduce.f]\nin = ["a"]\nexpr = "a"\nop = "summ"', 7, "did you mean 'sum'?"),
        ('[select.f]\nin = ["a"]\nkeep = "a"\nexpr = "a"', 6, "not bool"),
        (
            '[fused.f]\nin = ["a"]\nout = ["b"]\nbody = """\nc = sum(a)\nb = a / c\n"""',
            9,
            "second row",
        ),
        (
            '[fused.f]\nin = ["a"]\nout = ["b"]\nbody = """\nb = a\nc = a\n"""',
            9,
            "'c' is never used",
        ),
        ('[fused.f]\ninout = ["a"]\nbody = "a = a[i + 1]"', 6, "under 'in'"),
        ("[hash.f]", 4, "kiln's own table"),
        ('[map.f]\nin = ["P_tmpdir"]\nexpr = "P_tmpdir"', 5, "C++ reserves"),
        ('[map.htobe16]\nexpr = "i"', 4, "reserved"),
        (TWO_RESULTS.format("step_1") + TWO_RESULTS.format("step1"), 8, "also has a result struct"),
        ('[map.f]\nin = ["a"]\nlet = """\nb = a\nc = a\n"""\nexpr = "b"', 8, "'c' is never used"),
        ('[map.f]\nin = ["a"]\nlet = "a = 1"\nexpr = "a"', 6, "'a' is used twice"),
        (MATRIX.format("A.T @ p"), 9, "A.transposed()"),
        (MATRIX.format("A @ (p * p)"), 9, "compute that vector in an earlier row"),
        (MATRIX.format("2 * A @ p"), 9, "in brackets"),
        (MATRIX.format("H[p]"), 9, "H.get(key, missing)"),
        (MATRIX.format("mean(i)"), 9, "mean takes f32 or f64, not i64"),
        (MATRIX.format("any(p)"), 9, "write a comparison"),
        (MATRIX.format("argmax(p).value"), 9, "has no fields"),
        (MATRIX.format("sum(sum(b for b, k in A) for a, j in A)"), 9, "inside another loop"),
        (MATRIX.format("sum(a for a in A)"), 9, "for a, j in A"),
        (AFFINE + MATRIX.format("affine((a, a) for a, j in A).b"), 13, "does not commute"),
        (SCATTER.format("y[i] += y[0]"), 9, "only its own update may read it"),
        (SCATTER.format("y[i] *= x"), 9, "only its own update may read it"),
        (SCATTER.format("x[i] = 1"), 9, "stands under 'inout'"),
        (SCATTER.format("y[x] = 1"), 9, "not an integer"),
        (SCATTER.format("y[i] |= x"), 9, "takes integers or bool"),
        (SCATTER.format("y[i] += x\ny[0] = x"), 10, "updated in two ways"),
        (SCATTER.format("y[i] += sum(x)"), 9, "cannot use a reduction"),
        (SCATTER.format("if x:\n  y[i] = x"), 9, "'if' takes bool"),
        (SCATTER.format("if x > 0:\n  t = x"), 10, "holds only scatters"),
        (SCATTER.format("if x > 0:\n  y[i] = x\nelse:\n  y[0] = x"), 9, "no 'else'"),
        (SCATTER.format("H[i] = x"), 9, "insert_or_assign"),
        (SCATTER.format("H[i] += x\nH[0] += x"), 10, "one table for each aggregate"),
        (SCATTER.format("H[i] += x\ny[0] = H.get(i, 0)"), 9, "both read and update H"),
        (SEGMENTS.format("rows", "x"), 5, '"columns", "offsets" or "runs(key)"'),
        (SEGMENTS.format("runs(k)", "x"), 5, "'k' must be a vector"),
        (SEGMENTS.format("offsets", "x / sum(x)"), 8, 'or segments = "width"'),
        (SEGMENTS.format("width", "cumsum(x) / sum(x)"), 8, "a row that scans"),
        (SEGMENTS.format("width", "max(cumsum(x))"), 8, "values of a scan"),
        (SEGMENTS.format("width", "max(x - " * 4 + "max(x" + ")" * 5), 8, "at most 4 deep"),
        (AFFINE.replace('"1", "0"', '"1"'), 6, "fold.affine: 'identity' needs one expression"),
        (AFFINE.replace("right.b", "right.c"), 7, "unknown name 'right.c'"),
        (AFFINE.replace("right.b", "T(i)"), 7, "unknown name 'i'"),
        (AFFINE.replace("left.a * right.a", "left.a > right.a"), 7, "'a' is f32, not bool"),
        (AFFINE.replace("affine", "pi"), 4, "reserved"),
        (AFFINE + 'commutes = "yes"', 8, "true or false"),
        (AFFINE + MATRIX.format("-affine(p, p)"), 13, "name a field, as in affine(...).a"),
        (AFFINE + MATRIX.format("affine(p, p)"), 12, "'q' has several fields"),
        (AFFINE + MATRIX.format("affine(p, p); q = q + 1"), 13, "name a field, as in q.a"),
        (AFFINE + MATRIX.format("affine(p, p); q = q.c"), 13, "unknown field 'c'"),
        (AFFINE + MATRIX.format("A @ p + H.get(1, 0); r = affine(p, p)"), 13, "'r' is never used"),
        (AFFINE + MATRIX.format("affine(p, p).c"), 13, "unknown field 'c'"),
        (AFFINE + MATRIX.format("affine(p).a"), 13, "takes 2 argument(s), not 1"),
        (AFFINE + MATRIX.format("affine(p, i).a"), 13, "takes f32 for 'b', not i64"),
        (AFFINE + '[scan.f]\nop = "affine"\nexpr = ["1", "2"]', 9, 'as in result = "b"'),
        (AFFINE + '[scan.f]\nop = "afine"\nexpr = "1"', 9, "did you mean 'affine'"),
    ],
)
def test_a_mistake_names_file_line_row_and_cause(tmp_path, text, line, words):
    message = mistake(tmp_path, HEAD + text)
    assert f"t.toml:{line}: " in message
    assert words in message


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("a / b", "write //"),
        ("f32(a) + b", "mixes f32 and i32"),
        ("(a > 0) * f32(b)", r"mixes bool and f32; convert one, as in f32\(x\)"),
        ("a * i64(b)", r"mixes i32 and i64; convert one, as in i64\(x\)"),
        ("a + b + 0.5", "stands beside i32"),
        ("a + b + 3000000000", "does not fit i32"),
        ("a < b & a < b", "do not chain"),
        ("a > 0 and b > 0", "write &"),
        ("max(a, b)", "write maximum"),
        ("sum(a + b)", "fused row"),
        ("sqrt(a + b)", "takes f32 or f64"),
        ("__import__('os').system(a + b)", "not part of the table's language"),
        ("round(a + b)", "write rint"),
        ("dot(a, b)", r"write sum\(a \* b\)"),
        ("arcsinh(a + b)", "unknown function 'arcsinh'$"),
        ("frobnicate(a + b)", "unknown function 'frobnicate'$"),
        ("np.sqrt(a + b)", "without 'np.'"),
        ("f16(a) + f16(b)", r"not f16; convert it, as in f32\(x\)"),
        ("(a + b).view(u64)", "cannot be viewed as u64"),
        ("sum(a for j in b)", "a loop is written"),
        ("sum(a for j in range(f32(b)))", "not an integer"),
        ("sum(a for j in range(b)) + j", "unknown name 'j'"),
        ("searchsorted(a, b, side='up')", "side='right'"),
        ("searchsorted(a, i64(b))", "takes i32 here"),
        ("uniform(f32(a), b)", "not an integer"),
        ("len(a + b)", "the name of a vector"),
        ("a +", "syntax error"),
        ("a" + " + b" * 300, "nested more than 200"),
        ("(" * 5000 + "a" + ")" * 5000, "nested"),
        ("a + b" * 19000, "longer than"),
    ],
)
def test_the_language_is_strict(expression, words):
    with pytest.raises(RowError, match=words):
        body_of(expression)


def test_the_version_and_namespace_are_checked(tmp_path):
    assert "newer kiln" in mistake(tmp_path, 'version = 2\nnamespace = "a"')
    assert "needs a namespace" in mistake(tmp_path, "version = 1")
    assert "reserved" in mistake(tmp_path, 'version = 1\nnamespace = "std"')
    assert "reserved" in mistake(tmp_path, 'version = 1\nnamespace = "tanh"')
    assert "reserved" in mistake(tmp_path, 'version = 1\nnamespace = "uint"')
    assert "not UTF-8" in mistake(tmp_path, b"version = 1 # \xe9")
    with pytest.raises(GeneratorError, match="another table has the namespace"):
        load_tables([OWN_TABLE, OWN_TABLE], (32,))


def test_a_literal_takes_its_neighbours_type():
    assert body_of("u8(a + b) * (2 + 1)").stores["out"].dtype is U8
    assert body_of("where(a > b, 1, 0)").stores["out"].dtype is I32
    assert body_of("2 * f32(a + b)").stores["out"].dtype is F32


def test_only_rows_without_literals_have_a_form():
    assert form(body_of("a + b")) == "map add i32 0 element i32 0 element i32 1"
    assert form(body_of("a + b + 1")) == ""


@pytest.mark.parametrize("word", ["exp", "where", "sum", "f32", "clip", "mean", "i8"])
def test_an_operand_may_have_the_name_of_any_function(tmp_path, word):
    row = f'[map_reduce.f]\nin = ["{word}"]\nexpr = "where(i > 0, exp({word}), 0)"'
    assert f"op::exp({word}_)" in rendered(load(tmp_path, HEAD + row))["mine.f.cu"]


def test_a_fold_of_the_language_yields_to_a_tables_own(tmp_path):
    fold = AFFINE.replace("affine", "mean")
    row = '[fused.f]\nin = ["any"]\nout = ["var", "fma"]\n'
    table = load(tmp_path, HEAD + fold + row + 'body = "var = var(any); fma = mean(any, any).b"')
    assert [total.fold.commutes for total in table.rows[0].bodies[0].totals] == [True, False]


def test_a_table_may_keep_the_names_that_segments_and_functions_bring(tmp_path):
    row = '[fused.f]\nsegments = "width"\nin = ["j", "len"]\nout = ["segment"]\n'
    table = load(tmp_path, HEAD + row + 'body = "segment = sum(j * len)"')
    assert "j_ * len_" in rendered(table)["mine.f.cu"]


def test_the_runtime_names_no_family():
    names = "|".join(
        {*FAMILIES, "reduce", "csr", "hll", "sparse", "scatter", "segments"} - {"map", "blocks"}
    )
    for path in (ROOT / "src/runtime").iterdir():
        code = re.sub(r'"[^"\n]* [^"\n]*"', "", path.read_text())
        assert not re.findall(
            rf"(?i)\b(?:{names}|map_family|blocks_family|families/\w+/)(?:\b|_)", code
        ), path


def test_a_table_from_windows_gives_the_same_files(tmp_path):
    text = (ROOT / "tests/patterns.toml").read_text()
    clean = rendered(load(tmp_path, text))
    folder = tmp_path / "mes tables é"
    folder.mkdir()
    for encoding in ("utf-8-sig", "utf-16"):
        assert rendered(load(folder, text.replace("\n", "\r\n").encode(encoding))) == clean


def test_output_is_the_same_on_every_run(tmp_path):
    for seed in "12":
        for part in emit.PARTS:
            command = (sys.executable, ROOT / "tools/kiln-gen", "generate", part, OWN_TABLE)
            run(*command, "--out", tmp_path / seed, env={"PYTHONHASHSEED": seed})
    first, second = ({p.name: p.read_bytes() for p in (tmp_path / s).iterdir()} for s in "12")
    assert first == second
    assert "kiln.dot.cu" in first


def test_a_stored_table_of_version_1_opens():
    table = load_table(ROOT / "tests/stored/table-v1.toml", (32,))
    assert len(table.rows) == 14
    assert all(rendered(table).values())


def test_check_and_show(tmp_path):
    kiln_gen = (sys.executable, ROOT / "tools/kiln-gen")
    assert "no mistakes" in run(*kiln_gen, "check", OWN_TABLE).stdout
    assert "sink.fold(a_ * b_);" in run(*kiln_gen, "show", "dot").stdout
    assert "did you mean 'dot'" in run(*kiln_gen, "show", "dott", status=1).stderr
    assert "cannot be read" in run(*kiln_gen, "check", tmp_path / "absent", status=1).stderr
    assert "powers of two" in run(*kiln_gen, "check", OWN_TABLE, "--hack-sizes=48", status=1).stderr


def test_too_many_kernels_are_refused(tmp_path):
    assert "at most 10000 kernels" in mistake(
        tmp_path, HEAD + "".join(f"[spmv.s{k}]\n" for k in range(700))
    )


ATOMS = st.sampled_from(
    ["a", "b", "s", "i", "0", "2", "-1", "0.5", "1e40", "inf", "True", "9" * 400]
)
CALLS = [
    "abs",
    "sqrt",
    "log",
    "T",
    "i32",
    "u8",
    "f16",
    "f64",
    "bool",
    "sum",
    "argmax",
    "var",
    "any",
    "-",
    "~",
    "exp",
    "sinh",
    "rint",
]
SYMBOLS = ["+", "-", "*", "/", "//", "%", "**", "<<", "&", "<", "==", "@"]
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(SYMBOLS), inner),
        st.builds("{}({})".format, st.sampled_from(CALLS), inner),
        st.builds("where({}, {}, {})".format, inner, inner, inner),
        st.builds("a[{}]".format, inner),
        st.builds("max({} for j in range({}))".format, inner, inner),
        st.builds("searchsorted(a, {})".format, inner),
        st.builds("normal(1, {})".format, inner),
    ),
    max_leaves=5,
)


@given(EXPRESSIONS, st.sampled_from(["f32", "i32", "u64"]))
def test_any_expression_is_generated_or_refused(tmp_path_factory, expression, dtype):
    words = "".join(c if c.isalnum() else " " for c in expression).split()
    operands = f"in = {[n for n in 'ab' if n in words]}\nscalars = {[n for n in 's' if n in words]}"
    text = (
        f'{HEAD}[fused.f]\n{operands}\nout = ["r"]\nbody = "r = {expression}"\ntypes = ["{dtype}"]'
    )
    try:
        table = load(tmp_path_factory.getbasetemp(), text)
    except GeneratorError as error:
        assert "t.toml:8: row fused.f: " in str(error)
    else:
        assert "kiln_f" in rendered(table)["mine.f.cu"]


@given(st.data())
def test_a_damaged_table_never_gives_a_traceback(tmp_path_factory, data):
    rows = OWN_TABLE.read_text().split("\n\n")
    text = HEAD + data.draw(st.sampled_from([*rows[1:], AFFINE]))
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(
        st.text(max_size=3) | st.sampled_from(["[]", "{}", "1", "true", '"', "\n", "[[", "."])
    )
    damaged = text[:start] + patch + text[start + data.draw(st.integers(0, 12)) :]
    with contextlib.suppress(GeneratorError):
        assert rendered(load(tmp_path_factory.getbasetemp(), damaged))


def test_each_floor_imports_only_those_below_it():
    floors = ["ir", "language", "printers", "families", "output"]
    for k, floor in enumerate(floors):
        for path in (ROOT / "generator" / floor).glob("*.py"):
            imported = re.findall(r"^\s*from \.\.(\w+)", path.read_text(), re.MULTILINE)
            assert set(imported) <= {*floors[:k], "errors", "paths"}, path
            assert "TYPE_CHECKING" not in path.read_text(), path


def test_the_fields_of_a_named_fold_share_one_reduction(tmp_path):
    row = '[fused.f]\nin = ["x"]\nout = ["y"]\nbody = "r = affine(x, x); y = r.a + r.b * r.a"'
    assert len(load(tmp_path, HEAD + AFFINE + row).rows[0].bodies[0].totals) == 1
