# Generates the kernels' sources, then compiles and embeds each row's own.

generated_sources = custom_target('sources',
  output: plan['library-sources'],
  command: [kiln_gen, 'generate', 'library-sources', table_arguments, '--out', '@OUTDIR@'],
  depend_files: [generator_files, skeleton_files, family_sources],
)

cpu_sources = []
toured_sources = []
registry_sources = []
cuda_sources = {
  'steps=kiln_steps': files('../src/families/steps.cu'),
  'loop=kiln_loop': files('../src/runtime/loop.cu'),
  'solvers=kiln_solvers': files('../src/solvers/kernels.cu'),
  'product=kiln_product': files('../src/algebra/product/kernels.cu'),
  'combining=kiln_combining': files('../src/families/scatter/host/combining.cu'),
}
position = 0
row = 0
foreach name : plan['library-sources']
  if name.endswith('.cu')
    cuda_sources += {plan['units'][row]: generated_sources[position]}
    row += 1
  elif for_tour and name.replace('.cpu.cpp', '') in toured_rows
    toured_sources += generated_sources[position]
  elif name.endswith('.cpu.cpp')
    cpu_sources += generated_sources[position]
  else
    registry_sources += generated_sources[position]
  endif
  position += 1
endforeach

nvcc_includes = ['-I' + meson.project_source_root() / 'src']
nvcc_warnings = get_option('werror') ? ['-Werror=all-warnings'] : []
if with_cuda
  # For the peers and one example. CUB and Thrust compile slowly, so only for the newest architecture.
  nvcc_with_host_code = [nvcc_command, '-c', '-O2', '-std=c++20', '-Xcompiler=-fPIC', nvcc_warnings,
                         '-arch=sm_' + (gpu_archs == 'none' ? '75' : gpu_archs.split(',')[-1]),
                         '-I' + meson.project_source_root() / 'src/include',
                         '-I' + meson.project_build_root() / 'src/include']
  cuda_runtime = [cxx.find_library('cudart_static', dirs: cuda_libraries, required: build_tests or build_bench),
                  cxx.find_library('rt', required: false), dependency('threads')]
endif

images = []
foreach unit, source : with_cuda ? cuda_sources : {}
  name = unit.split('=')[0]
  fatbin = custom_target(name + '.fatbin',
    input: source,
    output: name + '.fatbin',
    depfile: name + '.fatbin.d',
    command: [nvcc_command, plan['nvcc'], nvcc_includes, nvcc_warnings, '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
  )
  images += custom_target(name + '.image',
    input: ['../src/kernels/embed.S', fatbin],
    output: name + '.image.o',
    command: [cxx.cmd_array(), '-c', '@INPUT0@', '-o', '@OUTPUT@',
              '-DKILN_SYMBOL=' + unit.split('=')[1] + '_image', '-DKILN_FILE="@INPUT1@"'],
  )
endforeach
