generated_tests = custom_target('tests',
  output: plan['tests'],
  command: [kiln_gen, 'generate', 'tests', table_arguments, '--out', '@OUTDIR@'],
  depend_files: generator_files,
)
kernel_tests = executable('kernel-tests', generated_tests,
  link_whole: libcases,
  dependencies: testing_dep,
  override_options: ['optimization=0'],
)
