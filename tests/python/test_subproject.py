"""kiln as a subproject, without MPI, and rebuilt after an edit. One build serves all tests."""

import re
import shlex
import shutil

import pytest
from conftest import QUICK_CXX, ROOT, need, run

SOURCE_FOLDERS = (
    "bench",
    "examples",
    "generator",
    "harness",
    "packaging",
    "python",
    "src",
    "templates",
    "tests",
    "tools",
)
SMALL_TABLE = """
version = 1
namespace = "kiln"
[map.map_add]
in = ["a", "b"]
expr = "a + b"
types = ["f32"]
[scan.exclusive_scan]
in = ["a"]
expr = "a"
kind = "exclusive"
types = ["i32"]
[spmv.spmv]
types = ["f64"]
[hash.hash_map]
"""


def copy_sources(folder):
    """With a small table, so that it builds quickly."""
    for name in SOURCE_FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("meson.build", "meson_options.txt", "VERSION", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "templates/patterns.toml").write_text(SMALL_TABLE)


@pytest.fixture(scope="module")
def has_cuda(build):
    return any(build.glob("templates/*.fatbin"))


@pytest.fixture(scope="module")
def project(has_cuda, tmp_path_factory):
    need("git")
    folder = tmp_path_factory.mktemp("subproject")
    upstream, project = folder / "upstream", folder / "project"
    copy_sources(upstream)
    git = ("git", "-C", upstream, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for arguments in (("init",), ("add", "."), ("commit", "-m", "kiln")):
        run(*git, *arguments)
    shutil.copytree(ROOT / "tests/consumer", project)
    (project / "subprojects").mkdir()
    (wrap,) = re.findall(r"```ini\n(.*?)```", (ROOT / "docs/building.md").read_text(), re.DOTALL)
    wrap = wrap.replace("URL_OF_KILN", upstream.as_uri())
    (project / "subprojects/kiln.wrap").write_text(wrap)
    options = (
        "--force-fallback-for=kiln",
        f"-Dkiln:cuda={'enabled' if has_cuda else 'disabled'}",
        "-Dkiln:gpu_archs=90",
        "-Dkiln:hack_sizes=16",
        "-Dkiln:this_machine=true",
        "-Dkiln:cpu_isa=baseline",
        "-Dkiln:mpi=disabled",
        "-Dwerror=true",
        "-Doptimization=0",
    )
    run("meson", "setup", "build", *options, cwd=project, env={"CXX": shlex.quote(str(QUICK_CXX))})
    return project


def test_from_a_wrap_with_recorded_rows(project):
    def ninja():
        return run("ninja", "-C", "build", cwd=project).stdout

    def consumer(**environment):
        return run("build/consumer", cwd=project, env={"KILN_BACKEND": "cpu", **environment}).stdout

    targets = ninja()
    assert "kiln-bench" not in targets
    assert "kiln-tests" not in targets

    assert "interpreter" in consumer(KILN_RECORD="recorded.toml")
    run("meson", "configure", "build", "-Dkiln:patterns=recorded.toml", cwd=project)
    ninja()
    assert "of the row recorded::chain_" in consumer()
    with (project / "recorded.toml").open("a") as table:
        table.write('[map.later]\nin = ["a"]\nexpr = "-a"\n')
    assert "recorded.later.cpu.cpp" in ninja()


def test_a_new_row_is_built_alone_and_a_wrong_kernel_fails_its_test(project, has_cuda):
    run("meson", "configure", "build", "-Dkiln:tests=enabled", cwd=project)
    built = project / "build/subprojects/kiln"

    def ninja():
        return run(
            "ninja", "-C", "build", "subprojects/kiln/tests/kernel-tests", cwd=project
        ).stdout

    def generated_test(name, status):
        return run(built / "tests/kernel-tests", f"-tc=*{name} [cpu]", status=status).stdout

    def add_rows(text):
        with (project / "subprojects/kiln/templates/patterns.toml").open("a") as table:
            table.write(text)

    ninja()
    add_rows('[map.halve]\nin = ["a"]\nexpr = "a / 2"\n')
    log = ninja()
    assert re.findall(r"Generating \S*templates/(\S+)\.fatbin", log) == (
        ["kiln.halve"] if has_cuda else []
    )
    assert set(re.findall(r"kiln\.(\w+)\.cpu\.cpp", log)) == {"halve"}
    assert (
        "halve(::kiln::Queue& queue" in (built / "src/include/kiln/kiln_patterns.hpp").read_text()
    )
    assert "1 passed, 0 failed" in generated_test("halve_f32", 0)
    assert "no work to do" in ninja()

    kernel = built / "templates/kiln.halve.cpu.cpp"
    kernel.write_text(kernel.read_text().replace("a_ / 2.0f", "i == 4096 ? a_ : a_ / 2.0f"))
    ninja()
    assert "element 4096 is" in generated_test("halve_f32", 1)

    add_rows(
        '[fold.blend]\nfields = ["v"]\nidentity = ["0"]\ntypes = ["i32"]\n'
        'combine = ["left.v + right.v + left.v * left.v * right.v"]\n'
        '[map_reduce.blended]\nin = ["a"]\nexpr = "a"\nop = "blend"\ntypes = ["i32"]\n'
    )
    ninja()
    assert "the fold blend is not associative" in generated_test("blended_i32", 1)


def test_the_checklist_for_a_new_family_is_whole(project):
    """It copies the map under another name, into just the files that the architecture lists."""
    root, built = project / "subprojects/kiln", project / "build/subprojects/kiln"
    checklist = (ROOT / "docs/architecture.md").read_text().split("### A new family")[1]
    checklist = checklist.split("###")[0]
    *new_files, listing = re.findall(r"^\| `(.*?)` \|", checklist, re.MULTILINE)
    for name in new_files:
        text = (root / name.replace("NAME", "map")).read_text()
        text = re.sub(r"(?<![a-z_])map(?![a-z])", "twin", text).replace("MAP", "TWIN")
        text = text.replace("finish_map(row, self)", "row.finish(self)")
        (root / name.replace("NAME", "twin")).parent.mkdir(exist_ok=True)
        (root / name.replace("NAME", "twin")).write_text(text)
    text = (root / listing).read_text().replace("    MAP,", "    MAP,\n    TWIN,")
    (root / listing).write_text(text.replace("from .map", "from .twin import TWIN\nfrom .map"))
    with (root / "templates/patterns.toml").open("a") as table:
        table.write('[twin.thrice]\nin = ["a"]\nexpr = "3 * a"\n')

    run("meson", "configure", "build", "-Dkiln:tests=enabled", cwd=project)
    run("ninja", "-C", "build", "subprojects/kiln/tests/kernel-tests", cwd=project)
    assert "1 passed" in run(built / "tests/kernel-tests", "-tc=*thrice_f32 [cpu]").stdout
    assert "return twin_family" in (built / "templates/families.cpp").read_text()
