# The optional library kiln-mpi. libkiln itself links no MPI.

mpi_arguments = ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX']
mpi_includes = include_directories('include')
mpi_sources = files(
  'assembly.cpp', 'communicator.cpp', 'matrix.cpp', 'mpi_ranks.cpp', 'node.cpp', 'reader.cpp', 'share.cpp', 'solver.cpp',
  'vector_files.cpp',
)
libkiln_mpi = library('kiln-mpi', mpi_sources,
  cpp_args: mpi_arguments,
  include_directories: [private_includes, mpi_includes],
  dependencies: [kiln_dep, mpi, openmp],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['cpp_std=c++20'],
  version: meson.project_version(),
  install: not meson.is_subproject() or get_option('default_library') != 'static',
  install_rpath: '$ORIGIN',
)
kiln_mpi_dep = declare_dependency(
  link_with: libkiln_mpi,
  compile_args: mpi_arguments,
  include_directories: mpi_includes,
  dependencies: [kiln_dep, mpi],
)
meson.override_dependency('kiln-mpi', kiln_mpi_dep)
