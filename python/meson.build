# The Python package: pyproject.toml builds it with -Dpython=true.

py = import('python').find_installation(pure: false)
found = run_command(py, '-c', 'import nanobind; print(nanobind.source_dir())', check: false)
if found.returncode() != 0
  error('-Dpython=true needs nanobind; `pip install .` fetches it')
endif
nanobind_root = fs.parent(found.stdout().strip())
nanobind_arguments = ['-isystem', nanobind_root / 'include', '-isystem', nanobind_root / 'ext/robin_map/include',
                      '-fno-strict-aliasing', '-DNDEBUG']
nanobind = static_library('nanobind', nanobind_root / 'src/nb_combined.cpp',
  cpp_args: nanobind_arguments,
  dependencies: py.dependency(),
  gnu_symbol_visibility: 'hidden',
  override_options: ['warning_level=0', 'werror=false', 'optimization=2'],
  pic: true,
)

package_rows = custom_target('package-rows',
  input: 'rows.toml',
  output: 'libkiln_python_patterns.a',
  command: [kiln_gen_build, '@INPUT@', '--out', '@OUTDIR@'],
  depend_files: [generator_files, skeleton_files],
)

mpi_part = declare_dependency(sources: 'native/no_mpi.cpp')
if mpi.found()
  mpi_part = declare_dependency(
    sources: ['native/mpi.cpp', mpi_sources],
    compile_args: mpi_arguments,
    include_directories: mpi_includes,
    dependencies: mpi,
  )
endif

# A row that is compiled at run time links with this module, for its threads and its maths.
py.extension_module('_native',
  'native/algebra.cpp', 'native/arrays.cpp', 'native/call.cpp', 'native/function.cpp', 'native/matrices.cpp', 'native/module.cpp',
  'native/operation.cpp', 'native/order.cpp', 'native/program.cpp', 'native/queues.cpp', 'native/replay.cpp',
  'native/preconditioners.cpp', 'native/row.cpp', 'native/solvers.cpp', 'native/tables.cpp',
  generated_headers, package_rows,
  cpp_args: nanobind_arguments,
  include_directories: [private_includes, include_directories('..')],
  objects: libkiln.extract_all_objects(recursive: true),
  link_with: nanobind,
  dependencies: [library_dependencies, mpi_part],
  override_options: ['optimization=2'],
  subdir: 'kiln',
  install: true,
  install_tag: 'python-runtime',
)

package = py.get_install_dir()
foreach source, place : {
  'kiln': '',
  '../generator': 'kiln/_share',
  '../templates/jinja': 'kiln/_share/templates',
  '../src/families': 'kiln/_share/src',
  '../src/kernels': 'kiln/_share/src',
}
  install_subdir(source, install_dir: package / place, install_tag: 'python-runtime',
    exclude_directories: ['__pycache__', 'families/__pycache__', 'ir/__pycache__', 'language/__pycache__', 'output/__pycache__',
                          'printers/__pycache__'],
  )
endforeach
