openmp = dependency('openmp', required: false)
if not openmp.found()
  error('kiln needs OpenMP; with clang, install libomp-dev')
endif
zlib = dependency('zlib', required: false)
if not zlib.found()
  error('kiln needs zlib; install zlib1g-dev (Debian, Ubuntu) or zlib-devel')
endif
eigen = dependency('eigen3', required: false, include_type: 'system')
if not eigen.found()
  error('kiln needs the headers of Eigen 3.4 or later; install libeigen3-dev (Debian, Ubuntu) or eigen3-devel')
endif
library_dependencies = [openmp, zlib, dependency('threads'), cxx.find_library('dl', required: false)]

public_includes = include_directories('include')
private_includes = [public_includes, include_directories('.')]

# Each instruction set gets its own build of the CPU kernels; the runtime picks one.
cpu_kernels = []
foreach isa : built_isas
  lighter = get_option('this_machine') and isa != best_isa ? ['-O1'] : []
  if get_option('b_sanitize') != 'none'
    # Instrumented kernels are very slow to optimise. Only those that this machine runs get the checks.
    lighter = isa == best_isa ? ['-O0'] : ['-O0', '-fno-sanitize=all']
  elif for_tour
    lighter = ['-O0']
    cpu_kernels += static_library('kiln_toured', toured_sources, generated_headers,
      cpp_args: plan[isa],
      include_directories: private_includes,
    ).extract_all_objects(recursive: false)
  endif
  cpu_kernels += static_library('kiln_' + isa,
    cpu_sources, 'chains/interpreter.cpp', generated_headers,
    cpp_args: plan[isa] + lighter,
    include_directories: private_includes,
    gnu_symbol_visibility: 'hidden',
    override_options: ['cpp_std=c++20'],
    pic: true,
  ).extract_all_objects(recursive: false)
endforeach

# A table that is built without this build's settings calls these for every instruction set.
foreach isa : ['avx2', 'avx512']
  cpu_kernels += static_library('kiln_maths_' + isa, 'kernels/host/vector_maths.cpp',
    cpp_args: plan[isa] + ['-fno-sanitize=all'],
    include_directories: private_includes,
    override_options: ['cpp_std=c++20'],
    pic: true,
  ).extract_all_objects(recursive: false)
endforeach

# Apart, so that no other file sees Eigen, and no program that links with kiln needs it.
host_lu = static_library('kiln_host_lu', 'solvers/preconditioners/host_lu.cpp', generated_headers,
  cpp_args: '-DNDEBUG',
  include_directories: private_includes,
  dependencies: eigen,
  gnu_symbol_visibility: 'hidden',
  override_options: ['cpp_std=c++20', for_tour ? 'optimization=0' : 'optimization=2'],
  pic: true,
).extract_all_objects(recursive: false)

library_sources = files(
  'algebra/building.cpp',
  'algebra/device_csr.cpp',
  'algebra/product/cpu.cpp',
  'algebra/product/gpu.cpp',
  'algebra/product/plan.cpp',
  'algebra/product/runs.cpp',
  'algebra/sum.cpp',
  'capi/boundary.cpp',
  'capi/hash_map.cpp',
  'capi/memory.cpp',
  'capi/order.cpp',
  'capi/rows.cpp',
  'capi/solvers.cpp',
  'capi/sparse.cpp',
  'chains/built_in_fold.cpp',
  'chains/canonical.cpp',
  'chains/chain.cpp',
  'chains/cuda_source.cpp',
  'chains/form.cpp',
  'chains/interpreted.cpp',
  'chains/listing.cpp',
  'chains/record.cpp',
  'chains/table_row.cpp',
  'chains/tree.cpp',
  'io/archive.cpp',
  'io/byte_source.cpp',
  'io/header.cpp',
  'io/line.cpp',
  'io/matrix_text.cpp',
  'io/reader.cpp',
  'io/triplets.cpp',
  'io/unpacked_file.cpp',
  'io/writer.cpp',
  'jit/compiler.cpp',
  'jit/disk_cache.cpp',
  'jit/sha256.cpp',
  'ranks/border.cpp',
  'ranks/halo.cpp',
  'ranks/ranks.cpp',
  'ranks/split.cpp',
  'ranks/split_csr.cpp',
  'ranks/split_matrix.cpp',
  'ranks/travelling_rows.cpp',
  'ranks/window.cpp',
  'runtime/capture.cpp',
  'runtime/device.cpp',
  'runtime/dispatch.cpp',
  'runtime/environment.cpp',
  'runtime/fail.cpp',
  'runtime/faults.cpp',
  'runtime/fork.cpp',
  'runtime/functions.cpp',
  'runtime/mailbox.cpp',
  'runtime/memory.cpp',
  'runtime/operands.cpp',
  'runtime/parcel.cpp',
  'runtime/queue.cpp',
  'runtime/queue_state.cpp',
  'runtime/registry.cpp',
  'runtime/row_launch.cpp',
  'runtime/script.cpp',
  'runtime/short_float.cpp',
  'runtime/stream_order.cpp',
  'runtime/threads.cpp',
  'solvers/bicgstab.cpp',
  'solvers/cg.cpp',
  'solvers/cg_diagonal.cpp',
  'solvers/cg_one_reduction.cpp',
  'solvers/choosing/attempts.cpp',
  'solvers/choosing/choosing.cpp',
  'solvers/choosing/survey.cpp',
  'solvers/gmres.cpp',
  'solvers/matrix_system.cpp',
  'solvers/minres.cpp',
  'solvers/multigrid/aggregation.cpp',
  'solvers/multigrid/classical.cpp',
  'solvers/multigrid/cycle.cpp',
  'solvers/multigrid/hierarchy.cpp',
  'solvers/multigrid/multigrid.cpp',
  'solvers/null_space.cpp',
  'solvers/passes.cpp',
  'solvers/preconditioners/block_jacobi.cpp',
  'solvers/preconditioners/factors.cpp',
  'solvers/preconditioners/ilu.cpp',
  'solvers/preconditioners/lu.cpp',
  'solvers/preconditioning.cpp',
  'solvers/resident/plan.cpp',
  'solvers/solver.cpp',
  'solvers/solving.cpp',
  'solvers/symmetry.cpp',
  'solvers/system.cpp',
  'solvers/words.cpp',
)
library_sources += with_cuda ? files('runtime/cuda_gpu.cpp', 'runtime/driver.cpp') : files('runtime/no_gpu.cpp')

cuda_headers = with_cuda and cuda_include != '/usr/include' ? ['-isystem', cuda_include] : []
library_arguments = [
  cuda_headers,
  '-DKILN_VERSION="@0@"'.format(meson.project_version()),
  '-DKILN_ISAS=@0@'.format(isa_mask),
  '-DKILN_WITH_CUDA=@0@'.format(with_cuda.to_int()),
  '-DKILN_CUDA_LIBRARY_DIR="@0@"'.format(cuda_libraries),
]
library_includes = [private_includes, include_directories('../templates')]
library_options = ['cpp_std=c++20'] + (for_tour ? ['optimization=0'] : [])

# Unoptimised, a file costs little more than its headers, and a unity build is four times as quick.
# The families stay apart, since each gives its functions the same names.
joined = []
if for_tour or get_option('optimization') == '0'
  joined = static_library('kiln_joined', library_sources, generated_headers,
    cpp_args: [library_arguments, cxx.get_supported_arguments('-Wno-subobject-linkage')],
    include_directories: library_includes,
    dependencies: library_dependencies,
    gnu_symbol_visibility: 'inlineshidden',
    override_options: library_options + ['unity=on', 'unity_size=50'],
    pic: true,
  ).extract_all_objects(recursive: false)
  library_sources = []
endif

libkiln = library('kiln',
  library_sources, family_sources, registry_sources, images, generated_headers,
  objects: [cpu_kernels, host_lu, joined],
  cpp_pch: 'pch/standard.hpp',
  cpp_args: library_arguments,
  include_directories: library_includes,
  dependencies: library_dependencies,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: library_options,
  version: meson.project_version(),
  install: not meson.is_subproject() or get_option('default_library') != 'static',
)

kiln_dep = declare_dependency(
  link_with: libkiln,
  sources: generated_headers,
  include_directories: public_includes,
  variables: {'settings': build_settings_path},
)
meson.override_dependency('kiln', kiln_dep)
