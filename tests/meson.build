generated_tests = custom_target('tests',
  output: plan['tests'],
  command: [kiln_gen, 'generate', 'tests', table_arguments, '--out', '@OUTDIR@'],
  depend_files: generator_files,
)

# The tests' own table is built the way a user's is.
random_rows = custom_target('random-rows',
  input: ['random_rows.py', 'patterns.toml'],
  output: ['extra.toml', 'random_chains.cpp'],
  command: [python, '@INPUT0@', '@OUTPUT@'],
)
extra_table = custom_target('extra-table',
  input: random_rows[0],
  output: ['extra_patterns.hpp', 'libextra_patterns.a', 'extra_cases.cpp', 'extra_tests.cpp'],
  command: [kiln_gen, 'build', '@INPUT@', '--out', '@OUTDIR@', kiln_gen_arguments,
            '--cuda-archs=' + cuda_archs.split(',')[-1]],
  depend_files: [generator_files, skeleton_files, cpu_skeleton_files],
)

# Some tests reach into the library, past what a shared one exports.
unit_tests = executable('kiln-tests',
  generated_tests, extra_table, random_rows[1],
  'unit/chain.cpp', 'unit/concurrency.cpp', 'unit/dense.cpp', 'unit/disk_cache.cpp', 'unit/hash.cpp',
  'unit/large.cpp', 'unit/matrix_market.cpp', 'unit/runtime.cpp', 'unit/sparse.cpp',
  include_directories: private_includes,
  objects: get_option('default_library') == 'static' ? [] : libkiln.extract_all_objects(recursive: true),
  link_whole: libcases,
  dependencies: [testing_dep, library_dependencies],
  cpp_args: ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-Wno-missing-field-initializers'],
  override_options: ['optimization=0'],
)
