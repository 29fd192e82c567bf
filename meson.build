project('kiln', 'cpp',
  version: files('VERSION'),
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'default_library=static'],
)

fs = import('fs')
cxx = meson.get_compiler('cpp')
build_bench = get_option('bench').disable_auto_if(meson.is_subproject()).allowed()
build_tests = get_option('tests').disable_auto_if(meson.is_subproject()).allowed()

subdir('tools')
subdir('src/include/kiln')
subdir('templates')
subdir('src')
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
  'CUDA kernels': with_cuda ? 'PTX, and cubins for ' + cuda_archs : 'none: this build runs on the CPU alone',
  'Hack sizes': get_option('hack_sizes'),
  'Rows': plan['units'].length(),
})
