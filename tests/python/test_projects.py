"""kiln from outside its checkout: installed, as a subproject, and rebuilt after an edit."""

import os
import re
import shlex
import shutil
import sys

import pytest
from conftest import QUICK_CXX, ROOT, need, run
from following import follow

CONSUMER = ROOT / "tests/consumer"


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """Installed in one place, and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", build, "--no-rebuild", "--destdir", folder / "staged")
    (program,) = folder.glob("staged/**/bin/kiln-gen")
    return program.parent.parent.rename(folder / "moved prefix")


def test_the_prefix_names_no_path_of_the_checkout(prefix):
    for path in prefix.rglob("*"):
        if path.suffix in (".pc", ".cmake", ".json", ".hpp"):
            text = path.read_text().replace(str(ROOT / ".ci/ci-c++"), "the compiler")
            assert str(ROOT) not in text, path
    assert (ROOT / "VERSION").read_text().strip() in run(
        prefix / "bin/kiln-gen", "--version"
    ).stdout


def test_cmake_with_a_users_table_its_tests_and_its_benchmark(prefix, tmp_path):
    need("cmake")
    run("cmake", "-S", CONSUMER, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    run(tmp_path / "consumer")
    assert " 0 failed" in run(tmp_path / "mine-tests").stdout
    if (prefix / "bin/kiln-bench").exists():
        arguments = ("map", "--filter", "clamp", "--sizes", "1k", "--seconds", "0")
        assert "clamp_f32" in run(tmp_path / "mine-bench", *arguments, cwd=tmp_path).stdout


def test_meson_through_pkg_config(prefix, tmp_path):
    (description,) = prefix.rglob("kiln.pc")
    environment = {
        "PKG_CONFIG_PATH": str(description.parent),
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
    }
    run("meson", "setup", tmp_path, CONSUMER, env=environment)
    run("ninja", "-C", tmp_path)
    run(tmp_path / "consumer")
    assert " 0 failed" in run(tmp_path / "mine-tests").stdout


def pkg_config(prefix, name="kiln"):
    """With a shared kiln, the program also needs LD_LIBRARY_PATH."""
    (description,) = prefix.rglob("kiln.pc")
    environment = {"PKG_CONFIG_PATH": str(description.parent)}
    flags = run("pkg-config", "--cflags", "--libs", name, env=environment).stdout
    return shlex.split(flags), {"LD_LIBRARY_PATH": str(description.parent.parent)}


def test_c99_with_a_users_table(prefix, tmp_path):
    flags, environment = pkg_config(prefix)
    options = ("--out", tmp_path, "--gpu-archs=none", f"--cxx={QUICK_CXX}")
    run(prefix / "bin/kiln-gen", "build", CONSUMER / "mine.toml", *options)
    (block,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL)
    includes = "#include <kiln/kiln.h>\n#include <stdio.h>\n"
    (tmp_path / "docs.c").write_text(f'{includes}int main(void) {{{block}printf("%g", squared);}}')

    def output(source, *arguments):
        strict = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")
        run("cc", *strict, "-I.", source, "libmine_patterns.a", *flags, cwd=tmp_path)
        return run(tmp_path / "a.out", *arguments, env=environment).stdout

    assert output("docs.c") == "25"
    assert output(CONSUMER / "consumer.c") == "-1 0.5 1, 0 0.25 0.25\n"
    assert output(ROOT / "examples/solve.c", ROOT / "examples/poisson.mtx").startswith("converged")


def test_mpi_through_pkg_config_and_through_cmake(prefix, tmp_path):
    """The program is the code of docs/mpi.md."""
    if not any(prefix.rglob("kiln-mpi.pc")):
        pytest.skip("this build has no MPI")
    need("cmake")
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/mpi.md").read_text(), re.DOTALL)
    (tmp_path / "docs.cpp").write_text(
        "#include <cassert>\n#include <kiln/kiln.hpp>\n#include <kiln/mpi.hpp>\n"
        f"int main() {{\nMPI_Init(nullptr, nullptr);\n{''.join(blocks)}MPI_Finalize();\n}}"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(docs CXX)\n"
        "find_package(kiln REQUIRED COMPONENTS mpi)\n"
        "add_executable(docs docs.cpp)\ntarget_link_libraries(docs PRIVATE kiln::mpi)\n"
    )
    flags, environment = pkg_config(prefix, "kiln-mpi")
    run("c++", "-std=c++20", "docs.cpp", *flags, cwd=tmp_path)
    run("cmake", "-S.", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    shutil.copy(ROOT / "examples/poisson.mtx", tmp_path)
    for program in ("./a.out", "build/docs"):
        run(ROOT / "tools/on-ranks", 3, program, cwd=tmp_path, env=environment)


def test_fortran(prefix, tmp_path):
    need("gfortran")
    flags, environment = pkg_config(prefix)
    run("gfortran", "-std=f2008", ROOT / "examples/solve.f90", *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out", env=environment).stdout == "50 iterations; u(1/2) = 0.2500\n"


def test_a_cuda_program_through_pkg_config_and_through_cmake(prefix, tmp_path):
    need("nvcc")
    need("cmake")
    plain = shutil.copytree(prefix, tmp_path / "prefix")  # nvcc mishandles a space in -L.
    flags, environment = pkg_config(plain)
    run("nvcc", "-std=c++20", CONSUMER / "cuda/app.cu", *flags, "-o", tmp_path / "direct")
    run(tmp_path / "direct", env=environment)
    run("cmake", "-S", CONSUMER / "cuda", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    run(tmp_path / "app")


def test_a_table_from_another_compiler_one_job_at_a_time(prefix, tmp_path):
    need("clang++")
    compiler = tmp_path / "alone"
    compiler.write_text('#!/bin/sh\nmkdir "$0.busy" && clang++ "$@" && rmdir "$0.busy"\n')
    compiler.chmod(0o755)
    options = ("--out", tmp_path, "--cxx", compiler, "--jobs=1", "--gpu-archs=none")
    run(prefix / "bin/kiln-gen", "build", CONSUMER / "mine.toml", *options)
    flags, environment = pkg_config(prefix)
    sources = (CONSUMER / "consumer.cpp", "libmine_patterns.a")
    run("clang++", "-std=c++20", "-I.", *sources, *flags, cwd=tmp_path)
    run(tmp_path / "a.out", env=environment)


def test_a_table_is_built_for_the_instruction_sets_of_the_library(prefix, tmp_path):
    (tmp_path / "settings.json").write_text('{"isas": "baseline", "nvcc": "none"}')
    options = ("--out", ".", "--settings", "settings.json", f"--cxx={QUICK_CXX}")
    run(prefix / "bin/kiln-gen", "build", CONSUMER / "mine.toml", *options, cwd=tmp_path)
    assert not any(tmp_path.rglob("*.avx*.o"))
    flags, environment = pkg_config(prefix)
    sources = (CONSUMER / "consumer.cpp", "libmine_patterns.a")
    run("c++", "-std=c++20", "-I.", *sources, *flags, cwd=tmp_path)
    run(tmp_path / "a.out", env=environment | {"KILN_BACKEND": "cpu"})  # It has no GPU code.


def test_nvcc_gets_the_projects_compiler_and_set_up_tries_it(tmp_path):
    need("nvcc")
    (tmp_path / "gcc").write_text("#!/bin/sh\necho unsupported GNU version >&2\nexit 1\n")
    (tmp_path / "gcc").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def set_up(cxx, status):
        arguments = (shutil.which("nvcc"), cxx, "none", "none")
        return run(
            sys.executable, ROOT / "tools/find_cuda.py", *arguments, env=environment, status=status
        )

    assert set_up("g++", 0).stdout.splitlines()[-1] == shutil.which("g++")
    assert "unsupported GNU version" in set_up("gcc", 1).stderr


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("(void)(a + d);", "must have one type"),
        ("(void)(a * 2.0);", "must have one type"),
        ("(void)(a + kiln::map_add(a, a));", "cannot take a temporary"),
        ("(void)kiln::map_add(a, a).iter();", "deleted"),
        ("(void)(k / k);", "floor_divide"),
        ("(void)sqrt(k);", "convert with kiln::cast<double>"),
        ("(void)(a & a);", "this takes integers"),
        ("(void)(a > a).sum();", "does not take bool"),
        ("(void)a.iter().any();", "write a comparison"),
        ("DeviceVec<int> v{3, 7};", "deleted"),
    ],
)
def test_a_wrong_chain_does_not_compile(prefix, code, words):
    vectors = "DeviceVec<float>& a, DeviceVec<double>& d, DeviceVec<int>& k"
    source = f"#include <kiln/kiln.hpp>\nnamespace kiln {{ void f({vectors}) {{ {code} }} }}"
    result = run(
        "c++",
        "-std=c++20",
        "-fsyntax-only",
        f"-I{prefix}/include",
        "-xc++",
        "-",
        input=source,
        status=1,
    )
    assert words in result.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/tutorials/pattern.md"])
def test_a_reader_can_follow(page, prefix, tmp_path):
    need("cmake")
    if "tutorials" in page and not (prefix / "bin/kiln-bench").exists():
        pytest.skip("kiln-bench is not part of this build")
    installed = shutil.copytree(prefix, tmp_path / "kiln", symlinks=True)
    # The manual installs with --libdir=lib, and this build may have another.
    (description,) = installed.rglob("kiln.pc")
    folder = description.parent.relative_to(installed)
    text = (ROOT / page).read_text().replace("kiln/lib/pkgconfig", f"kiln/{folder}")
    (tmp_path / "page.md").write_text(text)
    environment = {"HOME": str(tmp_path), "LD_LIBRARY_PATH": str(description.parent.parent)}
    follow(tmp_path / "page.md", tmp_path, ("toml", "cpp", "cmake", "sh"), env=environment)


def test_the_code_in_the_docs_runs(prefix, tmp_path):
    """A page's TOML blocks form its table, and its C++ blocks the body of a function."""
    pages = [path.read_text() for path in sorted(ROOT.glob("docs/*.md")) if path.name != "mpi.md"]
    rows = [row for page in pages for row in re.findall(r"```toml\n(.*?)```", page, re.DOTALL)]
    rows = [re.sub(r"(?m)^(version|namespace) = .*", "", row) for row in rows]
    (tmp_path / "docs.toml").write_text('version = 1\nnamespace = "mine"\n' + "\n".join(rows))
    run(
        prefix / "bin/kiln-gen",
        "build",
        tmp_path / "docs.toml",
        "--out",
        tmp_path,
        "--gpu-archs=none",
        f"--cxx={QUICK_CXX}",
    )
    bodies = ["".join(re.findall(r"```cpp\n(.*?)```", page, re.DOTALL)) for page in pages]
    assert sum(map(bool, bodies)) >= 5
    blocks = "".join("{\n" + re.sub(r"(?m)^#include.*", "", body) + "}\n" for body in bodies)
    includes = "".join(
        f"#include <{name}>\n"
        for name in ("kiln/kiln.hpp", "mine_patterns.hpp", "cassert", "iostream")
    )
    (tmp_path / "docs.cpp").write_text(f"{includes}int main() {{\n{blocks}}}\n")
    (library,) = {path.parent for path in prefix.rglob("libkiln.*")}
    flags = ("-std=c++20", f"-I{prefix}/include", "-I.", f"-L{library}", f"-Wl,-rpath,{library}")
    run(
        "c++",
        *flags,
        "docs.cpp",
        "libmine_patterns.a",
        "-lkiln",
        "-fopenmp",
        "-lz",
        "-ldl",
        "-o",
        "docs",
        cwd=tmp_path,
    )
    shutil.copy(ROOT / "examples/poisson.mtx", tmp_path)
    run(tmp_path / "docs", cwd=tmp_path)


def test_only_a_build_for_this_machine_leaves_out_other_gpus(build, tmp_path):
    need("nvcc")
    if shutil.which("nvidia-smi"):
        pytest.skip("this machine has a GPU")
    for setting, cubins in (("false", {"75", "80", "90"}), ("true", set())):
        run("meson", "setup", tmp_path / setting, ROOT, f"-Dthis_machine={setting}")
        rules = (tmp_path / setting / "build.ninja").read_text()
        assert set(re.findall(r"code=sm_(\d+)", rules)) == cubins
        assert "code=compute_75" in rules


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("-Dhack_sizes=48", "powers of two"),
        ("-Dpatterns=absent.toml", "does not exist"),
        ("-Dgpu_archs=banana", "compute capabilities"),
    ],
)
def test_a_wrong_option_stops_at_set_up(build, tmp_path, option, words):
    assert words in run("meson", "setup", tmp_path, ROOT, option, status=1).stdout


def test_the_baseline_kernels_run_on_a_processor_without_avx(build):
    need("qemu-x86_64")
    if os.uname().machine != "x86_64" or sys.platform != "linux":
        pytest.skip("not x86-64")
    for program, cases in (
        (
            "kernel-tests",
            "*dot_f32 [cpu],*scan_f32 [cpu],*spmv_f64* [cpu],*u32_double_murmur_4 [cpu]",
        ),
        ("kiln-tests", "a chain without a row* [cpu],sort keeps* [cpu]"),
    ):
        result = run("qemu-x86_64", "-cpu", "Nehalem", build / "tests" / program, f"-tc={cases}")
        assert int(re.search(r"(?m)^(\d+) passed, 0 failed", result.stdout)[1]) >= 2
