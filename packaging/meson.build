# What other projects need. Every installed path is relative to the prefix, so the prefix can be moved.

if meson.is_subproject()
  subdir_done()
endif

up = []
foreach part : get_option('libdir').split('/')
  up += '..'
endforeach
is_static = get_option('default_library') == 'static'
# nvcc knows neither -fopenmp nor -pthread, so the libraries are named.
openmp_libraries = '-lgomp'
if cxx.get_id() == 'clang'
  libomp = run_command(cxx.cmd_array(), '-print-file-name=libomp.so', check: true).stdout().strip()
  openmp_libraries = (fs.is_absolute(libomp) ? '-L' + fs.parent(libomp) + ' ' : '') + '-lomp'
endif
package = {
  'version': meson.project_version(),
  'bindir': get_option('bindir'),
  'includedir': get_option('includedir'),
  'libdir': get_option('libdir'),
  'pc_to_prefix': '/'.join(up + ['..']),
  'to_prefix': '/'.join(up + ['..', '..']),
  'library_kind': is_static ? 'STATIC' : 'SHARED',
  'mpi_file': mpi.found() ? fs.name(libkiln_mpi.full_path()) : '',
  'library_file': is_static ? 'libkiln.a' : 'libkiln.so',
  'static_libraries': is_static ? '-lz -ldl -lpthread -lstdc++ -lm' : '',
  'openmp': openmp_libraries,
}
foreach name, folder : {'kiln.pc': 'pkgconfig', 'kiln-config.cmake': 'cmake/kiln', 'kiln-config-version.cmake': 'cmake/kiln'}
  configure_file(input: name + '.in', output: name, configuration: package, install_dir: get_option('libdir') / folder)
endforeach

if mpi.found()
  import('pkgconfig').generate(
    name: 'kiln-mpi',
    description: 'Sparse products and solvers across the ranks of MPI',
    requires: 'kiln',
    libraries: ['-L${libdir}', '-lkiln-mpi', mpi],
    extra_cflags: mpi_arguments,
  )
  install_headers('../src/mpi/include/kiln/mpi.hpp', subdir: 'kiln')
endif

foreach name, is_built : {'kiln-testing': build_tests, 'kiln-bench': build_bench}
  if is_built
    configure_file(input: 'kiln-harness.pc.in', output: name + '.pc', configuration: package + {'name': name},
      install_dir: get_option('libdir') / 'pkgconfig',
    )
  endif
endforeach

# kiln-gen looks for these at ../share/kiln from itself.
shared_folder = fs.parent(get_option('bindir')) / 'share/kiln'
install_data('../tools/kiln-gen', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
install_data('../VERSION', '../LICENSE', build_settings, install_dir: shared_folder)
install_subdir('../generator', install_dir: shared_folder, exclude_directories: '__pycache__')
install_subdir('../templates', install_dir: shared_folder, exclude_files: 'meson.build')
install_subdir('../src/kernels', install_dir: shared_folder / 'src')
install_subdir('../src/families', install_dir: shared_folder / 'src')
install_data('../src/include/kiln/kernel.hpp', install_dir: shared_folder / 'src/include/kiln')
install_subdir('../src/include/kiln', install_dir: get_option('includedir'), exclude_files: 'meson.build')
