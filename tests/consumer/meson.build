project('consumer', 'cpp', default_options: ['cpp_std=c++20'])

kiln = dependency('kiln')
mine = custom_target(
  input: 'mine.toml',
  output: ['mine_patterns.hpp', 'libmine_patterns.a', 'mine_cases.cpp', 'mine_tests.cpp'],
  command: [find_program('kiln-gen'), 'build', '@INPUT@', '--out', '@OUTDIR@',
            '--settings', kiln.get_variable('settings')],
)
executable('consumer', 'consumer.cpp', mine[0], link_with: mine[1], dependencies: kiln)

if kiln.type_name() != 'internal'  # A subproject builds no tests or benchmark unless asked.
  executable('mine-tests', mine, dependencies: dependency('kiln-testing'))
  executable('mine-bench', mine[2], link_with: mine[1], dependencies: dependency('kiln-bench', required: false, disabler: true))
endif
