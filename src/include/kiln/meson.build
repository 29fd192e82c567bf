# Here, so that the generated headers are found as <kiln/...> in the build folder too.
generated_headers = custom_target('headers',
  output: plan['library-headers'],
  command: [kiln_gen, 'generate', 'library-headers', table_arguments, '--out', '@OUTDIR@'],
  depend_files: generator_files,
  install: not meson.is_subproject(),
  install_dir: get_option('includedir') / 'kiln',
)
