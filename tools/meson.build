# Finds the toolchain, and asks the generator what it will write.

python = find_program('python3', version: '>= 3.11', required: false)
if not python.found()
  error('kiln needs Python 3.11 or later on the path, as python3')
endif
kiln_gen = [python, files('kiln-gen')]

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda').disabled() ? get_option('cuda') : false)
with_cuda = nvcc.found()
if not with_cuda and get_option('cuda').enabled()
  error('-Dcuda=enabled, but nvcc was not found; put CUDA 12 or 13 on the path, or use -Dcuda=disabled')
elif not with_cuda
  message('Building for the CPU alone: ' + (get_option('cuda').disabled() ? 'CUDA is disabled' : 'nvcc was not found'))
endif

gpu_archs = get_option('gpu_archs')
cuda_libraries = ''
cuda_include = ''
cuda_maths = ''
nvcc_host = ''
if with_cuda
  launcher = fs.name(cxx.cmd_array()[0]) in ['ccache', 'sccache', 'distcc']
  found = run_command(python, files('find_cuda.py'), nvcc.full_path(), cxx.cmd_array().get(launcher ? 1 : 0), gpu_archs,
                      get_option('this_machine') ? 'none' : '75,80,90', check: false)
  if found.returncode() != 0
    error(found.stderr().strip())
  endif
  found = found.stdout().split('\n')
  gpu_archs = found[0]
  cuda_libraries = found[1]
  cuda_include = found[2]
  cuda_maths = found[3]
  nvcc_host = found[4]
  nvcc_command = [nvcc, nvcc_host == '' ? [] : ['-ccbin', nvcc_host]]
elif gpu_archs == 'auto'
  gpu_archs = 'none'
endif

# A build for the tour has one instruction set, and optimises only the rows that bench/tour.cpp times.
for_tour = get_option('tour')
toured_rows = [
  'kiln.map_add', 'kiln.axpy', 'kiln.reduce_sum', 'kiln.inclusive_scan', 'kiln.select_greater',
  'kiln.radix_sort', 'kiln.hash_map', 'kiln.spmv',
  'kiln_internal.blend', 'kiln_internal.cg_step', 'kiln_internal.cg_turn', 'kiln_internal.diagonal',
  'kiln_internal.dots', 'kiln_internal.product_and_dots', 'kiln_internal.squares',
]

best_isa = 'baseline'
foreach isa, flag : {'avx2': 'avx2', 'avx512': 'avx512vl'}
  if run_command('grep', '-qw', flag, '/proc/cpuinfo', check: false).returncode() == 0
    best_isa = isa
  endif
endforeach
if get_option('cpu_isa') != 'auto'
  best_isa = get_option('cpu_isa')
endif
built_isas = []
isa_mask = 0
foreach isa, bit : {'baseline': 1, 'avx2': 2, 'avx512': 4}
  if isa == best_isa or (not for_tour and (isa == 'baseline' or not get_option('this_machine')))
    built_isas += isa
    isa_mask += bit
  endif
endforeach

tables = files('../templates/patterns.toml', '../templates/internal.toml')
foreach table : get_option('patterns')
  # A relative path is the user's: in a subproject, it starts at the parent project.
  path = meson.global_source_root() / table
  if not fs.is_file(path)
    error('-Dpatterns: @0@ does not exist; give an absolute path, or one relative to the source folder'.format(path))
  endif
  tables += path  # Not files(), which a subproject may not use on its parent's.
endforeach
table_arguments = ['--hack-sizes=' + get_option('hack_sizes'), tables]

planned = run_command(kiln_gen, 'plan', '--gpu-archs=' + gpu_archs, table_arguments, check: false)
if planned.returncode() != 0
  error(planned.stderr().strip())
endif
plan = {}
foreach line : planned.stdout().strip().split('\n')
  plan += {line.split(':')[0]: line.split(':')[1].split()}
endforeach

generator_files = files('kiln-gen') + tables
foreach path : plan['generator']
  generator_files += files('..' / path)
endforeach
skeleton_files = []
foreach path : plan['skeletons']
  skeleton_files += files('..' / path)
endforeach
family_sources = []
foreach path : plan['family-sources']
  family_sources += files('..' / path)
endforeach
# Files that a command sees at set-up make Meson set up again when they change.
run_command(python, '-c', '', generator_files, check: true)

# What `kiln-gen build` needs for a user's table to match this build.
build_settings = configure_file(input: 'build_settings.json.in', output: 'build_settings.json', configuration: {
  'nvcc': with_cuda ? nvcc.full_path() : 'none',
  'nvcc_host': nvcc_host,
  'gpu_archs': gpu_archs,
  'hack_sizes': get_option('hack_sizes'),
  'isas': ','.join(built_isas),
  'includedir': get_option('includedir'),
})
build_settings_path = meson.current_build_dir() / 'build_settings.json'
kiln_gen_build = [kiln_gen, 'build', '--settings', build_settings_path, '--cxx=' + ' '.join(cxx.cmd_array()),
                  '--gpu-archs=' + gpu_archs.split(',')[-1]]
meson.override_find_program('kiln-gen', files('kiln-gen')[0])
