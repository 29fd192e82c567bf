foreach header, package : {'CLI/CLI.hpp': 'libcli11-dev', 'fmt/format.h': 'libfmt-dev', 'nlohmann/json.hpp': 'nlohmann-json3-dev'}
  if not cxx.has_header(header)
    error('kiln-bench needs @0@; install @1@ (Debian, Ubuntu), or use -Dbench=disabled'.format(header, package))
  endif
endforeach

# Peers are linked statically or opened at run time, so kiln-bench runs wherever it is copied.
peers = get_option('peers')
abseil = dependency('absl_flat_hash_map', required: peers, static: true, include_type: 'system')
peer_dependencies = [abseil]
peer_sources = files('peers/no_gpu.cpp')

gpu_peers = with_cuda and peers.allowed() and cuda_maths != ''
if with_cuda and peers.enabled() and not gpu_peers
  error('-Dpeers=enabled, but the CUDA toolkit lacks cuSPARSE or cuBLAS; install them, or use -Dpeers=auto')
endif
if get_option('this_machine') and gpu_archs == 'none' and not peers.enabled()
  gpu_peers = false
endif
cccl = get_option('cccl')
cuco = get_option('cuco')
foreach option, header : {'cccl': 'cub/version.cuh', 'cuco': 'cuco/static_map.cuh'}
  if get_option(option) != '' and not (fs.is_absolute(get_option(option)) and fs.is_file(get_option(option) / header))
    error('-D@0@ must be the absolute path of a folder that holds @1@'.format(option, header))
  endif
endforeach
if gpu_peers
  known = ['-DKILN_PEER_CCCL=@0@'.format((cccl != '').to_int()), '-DKILN_PEER_CUCO=@0@'.format((cuco != '').to_int())]
  maths = ['-DKILN_CUDA_LIBRARY_DIR="@0@"'.format(cuda_maths)]
  units = {'gpu': known, 'hash': known, 'solvers': maths, 'sparse': maths}
  foreach name : ['dense', 'jobs', 'sort']
    units += {name: ['-DKILN_CUB=toolkit_cub']}
    units += cccl != '' ? {name + '-newer': ['-DKILN_CUB=newer_cub', '-I' + cccl]} : {}
  endforeach
  foreach name : ['merge', 'segmented']
    units += {name: cccl != '' ? ['-DKILN_CUB=newer_cub', '-I' + cccl] : ['-DKILN_CUB=toolkit_cub']}
  endforeach
  foreach name : cuco != '' ? ['cuco', 'multiset'] : []
    units += {name: ['-I' + cuco, '--extended-lambda', '--expt-relaxed-constexpr', '-w']}
  endforeach
  peer_sources = [files('peers/cudnn.cpp', 'peers/layouts.cpp')]
  foreach name, arguments : units
    peer_sources += custom_target('peer-' + name,
      input: 'peers' / name.split('-')[0] + '.cu',
      output: 'peer-@0@.o'.format(name),
      depends: generated_headers,
      depfile: 'peer-@0@.d'.format(name),
      command: [nvcc_with_host_code, '-I' + meson.project_source_root(), arguments,
                '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
    )
  endforeach
  peer_dependencies += cuda_runtime
endif

eigen_builds = []
foreach isa : peers.allowed() ? built_isas : []
  eigen_builds += static_library('eigen_' + isa, 'peers/eigen.cpp',
    cpp_args: plan[isa] + ['-ffp-contract=fast', '-DNDEBUG', '-DEigen=Eigen_' + isa],
    dependencies: [harness_dep.partial_dependency(includes: true, sources: true), eigen, openmp],
    override_options: ['warning_level=0'],  # g++ 12 warns of its own AVX-512 headers there.
  )
endforeach

bench_arguments = ['-DNDEBUG', '-DKILN_GPU_ARCHS="@0@"'.format(gpu_archs)]
bench_dependencies = [harness_dep, openmp]

# kiln-tour needs only the first part, and kiln-bench both. A part's `shell` is not optimised: it times
# nothing, and its libraries take long to optimise.
parts = {
  'tour': {
    'shell': ['load.cpp', 'record.cpp', 'session.cpp', 'settings.cpp', 'summary.cpp', 'text.cpp', 'tour.cpp'],
    'cases': ['drawn_matrices.cpp', 'hash.cpp', 'matrices.cpp', 'rows.cpp', 'solvers.cpp', 'sort.cpp', 'spmv.cpp',
              'stand_ins.cpp', 'synthetic.cpp', 'timer.cpp', 'unstructured.cpp', 'peers/plain_loops.cpp'],
  },
  'rest': {
    'shell': ['main.cpp', 'solve.cpp', 'sweep.cpp'],
    'cases': ['chains.cpp', 'dense.cpp', 'join.cpp', 'merge.cpp', 'partition.cpp', 'scatter.cpp', 'search.cpp',
              'segmented_sort.cpp', 'segments.cpp', 'spmm.cpp', 'top_k.cpp', 'peers/standard_order.cpp'],
  },
}
bench_parts = {}
foreach name, sources : parts
  shell = static_library('bench-@0@-shell'.format(name), sources['shell'],
    cpp_args: bench_arguments,
    dependencies: bench_dependencies,
    override_options: ['optimization=0'],
  )
  bench_parts += {name: static_library('bench-' + name, sources['cases'],
    objects: shell.extract_all_objects(recursive: false),
    cpp_pch: 'pch/bench.hpp',
    cpp_args: bench_arguments,
    dependencies: bench_dependencies,
    override_options: [for_tour ? 'optimization=1' : 'optimization=2'],
  )}
endforeach
bench_core = [bench_parts['tour'], bench_parts['rest']]

peer_objects = static_library('bench-peers', 'peers/cpu.cpp', peer_sources,
  cpp_args: bench_arguments + [
    '-DKILN_PEERS=@0@'.format(peers.allowed().to_int()),
    '-DKILN_PEER_EIGEN=@0@'.format(peers.allowed().to_int()),
    '-DKILN_PEER_ABSEIL=@0@'.format(abseil.found().to_int()),
    '-DKILN_EIGEN_VERSION="@0@"'.format(eigen.version()),
    '-DKILN_ABSEIL_VERSION="@0@"'.format(abseil.version()),
    '-DKILN_ISAS=@0@'.format(isa_mask),
  ],
  dependencies: [harness_dep, library_dependencies, peer_dependencies],
)

# The peers come first, so that the linker keeps their optimised copies of the standard templates.
executable('kiln-bench',
  link_with: eigen_builds,
  link_whole: [peer_objects, bench_core, libcases],
  dependencies: [harness_dep, library_dependencies, peer_dependencies],
  install: true,
  install_rpath: '$ORIGIN/../' + get_option('libdir'),
)
executable('kiln-tour', 'tour_main.cpp',
  link_with: eigen_builds,
  link_whole: [peer_objects, bench_parts['tour'], libcases],
  dependencies: [harness_dep, library_dependencies, peer_dependencies],
)

# The same program without peers, for a user's table to link with its own cases.
libbench = static_library('kiln-bench', 'peers/cpu.cpp', 'peers/no_gpu.cpp',
  cpp_args: ['-DKILN_PEERS=0', '-DKILN_PEER_EIGEN=0', '-DKILN_PEER_ABSEIL=0'],
  link_whole: bench_core,
  dependencies: [harness_dep.partial_dependency(includes: true, sources: true), openmp],
  install: installs_harness,
)
meson.override_dependency('kiln-bench', declare_dependency(link_with: libbench, dependencies: harness_dep))

if mpi.found()
  petsc = dependency('PETSc', required: false, include_type: 'system')
  # One for another MPI, or for other numbers, cannot be a peer.
  with_petsc = peers.allowed() and petsc.found() and cxx.compiles(
    '#include <petscsys.h>\ndouble* numbers = static_cast<PetscScalar*>(nullptr);',
    args: mpi_arguments,
    dependencies: [petsc, mpi],
    name: 'PETSc for this MPI and for doubles',
  )
  executable('kiln-bench-mpi', 'mpi/case.cpp', 'mpi/main.cpp', 'mpi/petsc.cpp',
    cpp_args: bench_arguments + ['-DKILN_PEER_PETSC=@0@'.format(with_petsc.to_int())],
    link_with: libbench,
    dependencies: [harness_dep, kiln_mpi_dep, library_dependencies, with_petsc ? petsc : []],
    override_options: ['optimization=0'],
    install: true,
    install_rpath: '$ORIGIN/../' + get_option('libdir'),
  )
endif
