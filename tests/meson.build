generated_tests = custom_target('tests',
  output: plan['tests'],
  command: [kiln_gen, 'generate', 'tests', table_arguments, '--out', '@OUTDIR@'],
  depend_files: generator_files,
)

# Some tests reach into the library, past what a shared one exports.
library_objects = get_option('default_library') == 'static' ? [] : libkiln.extract_all_objects(recursive: true)
lesser_gpu = declare_dependency()
if with_cuda
  lesser_gpu = declare_dependency(
    link_whole: static_library('lesser-gpu', 'driver/lesser_gpu.cpp', cpp_args: cuda_headers, include_directories: harness_includes),
    link_args: '-Wl,--wrap=dlsym',
  )
endif

kernel_tests = executable('kernel-tests', generated_tests,
  link_whole: libcases,
  objects: library_objects,
  dependencies: [testing_dep, library_dependencies, lesser_gpu],
  override_options: ['optimization=0'],
)

# The tests' own table is built the way a user's is.
random_rows = custom_target('random-rows',
  input: ['random_rows.py', 'patterns.toml', 'families.toml', 'jobs.toml', 'recipes.toml', 'worked_examples.toml'],
  output: ['extra.toml', 'random_chains.cpp'],
  command: [python, '@INPUT0@', '@OUTPUT@'],
)
extra_table = custom_target('extra-table',
  input: random_rows[0],
  output: ['extra_patterns.hpp', 'libextra_patterns.a', 'extra_cases.cpp', 'extra_tests.cpp'],
  command: [kiln_gen_build, '@INPUT@', '--out', '@OUTDIR@'],
  depend_files: [generator_files, skeleton_files],
)

unit_tests = executable('kiln-tests',
  extra_table, random_rows[1],
  'unit/chain.cpp', 'unit/concurrency.cpp', 'unit/dense.cpp', 'unit/disk_cache.cpp', 'unit/folds.cpp',
  'unit/hash.cpp', 'unit/large.cpp', 'unit/maths.cpp', 'unit/matrix_market.cpp', 'unit/meaning.cpp', 'unit/reference.cpp',
  'unit/ownership.cpp', 'unit/runtime.cpp', 'unit/sparse.cpp', 'unit/sparse_codings.cpp',
  'unit/functions.cpp', 'unit/group_by.cpp', 'unit/jobs.cpp', 'unit/scatter.cpp', 'unit/segments.cpp',
  'unit/algebra.cpp', 'unit/assembly.cpp', 'unit/c_api.cpp', 'unit/graph_loops.cpp', 'unit/solver_failures.cpp', 'unit/solvers.cpp',
  'unit/choosing.cpp', 'unit/multigrid.cpp', 'unit/preconditioners.cpp',
  'unit/crowding.cpp', 'unit/hash_repeats.cpp', 'unit/order.cpp', 'unit/order_lengths.cpp', 'unit/recipes.cpp', 'unit/worked_examples.cpp',
  with_cuda ? ['unit/mixed.cpp', 'unit/resident_cg.cpp', 'unit/shared_memory.cpp'] : [],
  include_directories: private_includes,
  objects: library_objects,
  cpp_pch: 'pch/tests.hpp',
  dependencies: [testing_dep, library_dependencies, lesser_gpu],
  cpp_args: [cuda_headers, '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-Wno-missing-field-initializers'],
  override_options: ['optimization=0'],
)

# The GPU cases are tests of their own, so that Meson shows them as skipped where there is no GPU.
foreach name, program : {'kernels': kernel_tests, 'library': unit_tests}
  test(name + ' on the CPU', program, args: '-tce=*[cuda]', env: test_environment, suite: 'unit', timeout: 600)
  test(name + ' on the GPU', program, args: '-tc=*[cuda]', env: test_environment, suite: 'gpu', timeout: 600, is_parallel: not get_option('require_gpu'))
endforeach
if with_cuda
  on_a_lesser_gpu = '-tc=a graph loops*,solvers*,clustered rows*,popular columns*,*sorts*,insert_or_combine groups*,a batch*'
  foreach name, run : {'kernels': [kernel_tests, '-tc=*'], 'library': [unit_tests, on_a_lesser_gpu]}
    test(name + ' on a lesser GPU', run[0],
      args: [run[1], '-tce=*[cpu]'],
      # The driver claims to be of CUDA 12, so kiln would not pick a later NVRTC by itself.
      env: test_environment + {'KILN_TEST_LESSER_GPU': '1', 'KILN_NVRTC': cuda_libraries / 'libnvrtc.so'},
      suite: 'gpu',
      timeout: 600,
    )
  endforeach
endif
foreach isa : ['baseline', 'avx2']
  if isa in built_isas and isa != best_isa
    foreach name, program : {'kernels': kernel_tests, 'library': unit_tests}
      test('@0@ with @1@'.format(name, isa), program,
        args: '-tc=*[cpu]',
        env: test_environment + {'KILN_CPU_ISA': isa},
        suite: 'isa',
        timeout: 600,
      )
    endforeach
  endif
endforeach

test('fuzzing corpus',
  executable('fuzz-reader', 'fuzz/fuzz_reader.cpp', dependencies: [kiln_dep, zlib], override_options: ['optimization=0']),
  args: meson.current_source_dir() / 'fuzz/corpus',
  suite: 'fuzz',
  timeout: 300,
)

if with_cuda
  subdir('driver')
endif
if mpi.found()
  subdir('mpi')
endif

# These run the programs that the build made; each file is one test.
python_environment = test_environment + {'KILN_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'}
foreach name : ['bench', 'generator', 'manual', 'mpi', 'projects', 'recording', 'solve', 'study', 'subproject', 'sweep', 'wheel']
  test(name, python,
    args: ['-m', 'pytest', '-q', '-rs', files('python/test_@0@.py'.format(name))],
    env: python_environment,
    workdir: meson.project_build_root(),
    suite: 'python',
    timeout: 1200,
    priority: name in ['bench', 'projects', 'subproject', 'sweep', 'wheel'] ? 1 : 0,
  )
endforeach
