# What tests and benchmarks share. A user's table links the same libraries with its own cases.

harness_includes = include_directories('..', '../src')
installs_harness = not meson.is_subproject()

# Under sanitizers the references would take longer than all that they judge.
unsanitized = get_option('b_sanitize') == 'none' ? [] : ['-fno-sanitize=all']

libharness = static_library('kiln-harness',
  'case.cpp', 'operand.cpp', 'operators.cpp', 'samples.cpp', 'scattered.cpp', 'trial.cpp', 'value.cpp', 'verdict.cpp',
  cpp_args: ['-ffp-contract=off', unsanitized],
  override_options: [for_tour ? 'optimization=1' : 'optimization=2'],
  include_directories: harness_includes,
  dependencies: [kiln_dep, openmp],
  install: installs_harness,
)
harness_dep = declare_dependency(link_with: libharness, include_directories: harness_includes, dependencies: kiln_dep)

generated_cases = custom_target('cases',
  output: plan['cases'],
  command: [kiln_gen, 'generate', 'cases', table_arguments, '--out', '@OUTDIR@'],
  depend_files: generator_files,
)
libcases = static_library('kiln-cases', generated_cases, dependencies: harness_dep, override_options: ['optimization=0'])

if build_tests
  if not cxx.has_header('doctest/doctest.h')
    error('the tests need doctest; install doctest-dev (Debian, Ubuntu), or use -Dtests=disabled')
  endif
  libtesting = static_library('kiln-testing', 'blocks_test.cpp', 'hash_test.cpp', 'join_test.cpp', 'kernel_test.cpp',
    'merge_test.cpp', 'partition_test.cpp', 'segmented_sort_test.cpp', 'sort_test.cpp', 'test_main.cpp', 'top_k_test.cpp',
    cpp_args: unsanitized,
    dependencies: harness_dep,
    override_options: ['optimization=1'],
    install: installs_harness,
  )
  testing_dep = declare_dependency(link_with: libtesting, dependencies: harness_dep)
  meson.override_dependency('kiln-testing', testing_dep)
endif

if installs_harness
  install_headers('case.hpp', 'judge.hpp', 'kernel_test.hpp', 'testing.hpp', 'value.hpp', subdir: 'kiln/harness')
endif
