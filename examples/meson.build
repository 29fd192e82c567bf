# Each example checks its arguments. Its result is checked by itself, or by tests/python/test_solve.py.
examples = {
  'vector_add': [],
  'reduce': [],
  'scan': [],
  'sort': [],
  'hash_map': [],
  'fusion': [],
  'iterator_fusion': [],
  'conjugate_gradients': files('poisson.mtx'),
  'pagerank': files('links.mtx'),
  'join': [],
}
test_environment = {
  'KILN_CACHE_DIR': meson.project_build_root() / 'kernel-cache',
  'KILN_REQUIRE_GPU': get_option('require_gpu').to_int().to_string(),
  'KILN_SHARED': meson.project_source_root() / '../shared',
  # Tests run side by side, where full teams of spinning threads would starve one another.
  'OMP_NUM_THREADS': '4',
  'OMP_WAIT_POLICY': 'passive',
  # On a busy machine kiln would else fall back to one thread, and leave its parallel code untested.
  'OMP_DYNAMIC': 'false',
}
example_environment = test_environment + (get_option('require_gpu') ? {'KILN_BACKEND': 'cuda'} : {})

foreach name, arguments : examples
  program = executable(name, name + '.cpp', dependencies: kiln_dep, override_options: ['optimization=0'])
  test(name, program, args: arguments, env: example_environment, suite: 'examples')
endforeach

# These have a table of their own, built as a user's is.
jobs_table = custom_target('jobs-table',
  input: 'jobs.toml',
  output: ['jobs_patterns.hpp', 'libjobs_patterns.a'],
  command: [kiln_gen_build, '@INPUT@', '--out', '@OUTDIR@'],
  depend_files: [generator_files, skeleton_files],
)
jobs = {
  'pricing_summary': [],
  'shipping_priority': [],
  'k_means': [],
  'monte_carlo': [],
  'shortest_paths': files('roads.mtx'),
  'connected_components': files('roads.mtx'),
}
foreach name, arguments : jobs
  program = executable(name, name + '.cpp', jobs_table, dependencies: kiln_dep, override_options: ['optimization=0'])
  test(name, program, args: arguments, env: example_environment, suite: 'examples')
endforeach

if with_cuda
  interop = custom_target('cuda_interop-object',
    input: ['cuda_interop.cu', generated_headers],
    output: 'cuda_interop.o',
    depfile: 'cuda_interop.d',
    command: [nvcc_with_host_code, '-I' + meson.project_build_root() / 'src/include',
              '-MD', '-MF', '@DEPFILE@', '@INPUT0@', '-o', '@OUTPUT@'],
  )
  test('cuda_interop', executable('cuda_interop', interop, dependencies: [kiln_dep, cuda_runtime]),
    env: example_environment,
    suite: 'examples',
  )
endif

if mpi.found()  # tests/python/test_mpi.py starts its ranks.
  executable('solve_on_ranks', 'solve_on_ranks.cpp', dependencies: kiln_mpi_dep, override_options: ['optimization=0'])
endif
