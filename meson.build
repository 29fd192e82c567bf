project('kiln', 'cpp',
  version: files('VERSION'),
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'default_library=static',
                    'pkgconfig.relocatable=true'],
)

fs = import('fs')
cxx = meson.get_compiler('cpp')
build_bench = get_option('bench').disable_auto_if(meson.is_subproject()).allowed()
build_tests = get_option('tests').disable_auto_if(meson.is_subproject()).allowed()

subdir('tools')
subdir('src/include/kiln')
subdir('templates')
subdir('src')
mpi = dependency('mpi', language: 'cpp', required: get_option('mpi').disable_auto_if(get_option('python')), include_type: 'system')
if mpi.found()
  subdir('src/mpi')
endif
subdir('packaging')
if get_option('python')
  subdir('python')
endif
if build_bench or build_tests
  subdir('harness')
endif
if build_bench
  subdir('bench')
endif
if build_tests
  subdir('examples')
  subdir('tests')
endif

summary({
  'CUDA kernels': with_cuda ? 'PTX, and cubins for ' + gpu_archs : 'none: this build runs on the CPU alone',
  'MPI': mpi.found() ? mpi.version() : 'none: this build has no kiln-mpi',
  'Hack sizes': get_option('hack_sizes'),
  'Rows': plan['units'].length(),
})
