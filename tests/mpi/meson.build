mpi_tests = executable('mpi-tests',
  'assembly.cpp', 'choosing.cpp', 'failures.cpp', 'files.cpp', 'multigrid.cpp', 'products.cpp', 'solvers.cpp', 'support.cpp',
  dependencies: [testing_dep, kiln_mpi_dep],
  cpp_args: ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-Wno-missing-field-initializers'],
  override_options: ['optimization=0'],
)

executable('machine', 'machine.cpp', include_directories: private_includes, dependencies: kiln_mpi_dep, export_dynamic: true)

on_ranks = find_program('../../tools/on-ranks')
rank_environment = test_environment + {'OMP_NUM_THREADS': '1'}
foreach ranks : [1, 2, 3, 7]
  test('@0@ ranks on the CPU'.format(ranks), on_ranks,
    args: [ranks.to_string(), mpi_tests, '-tce=*[cuda]'],
    env: rank_environment,
    suite: 'mpi',
    timeout: 600,
  )
endforeach
test('3 ranks over TCP', on_ranks,
  args: ['3', mpi_tests, '-tce=*[cuda]'],
  env: rank_environment + {'KILN_OVER_TCP': '1'},
  suite: 'mpi',
  timeout: 600,
)
test('4 ranks on the GPU', on_ranks,
  args: ['4', mpi_tests, '-tc=*[cuda]'],
  env: rank_environment,
  suite: 'gpu',
  timeout: 900,
  is_parallel: not get_option('require_gpu'),
)
