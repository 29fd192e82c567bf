# kiln opens libcuda.so.1 by name, and so finds this one, which the program has already loaded.
# It has a folder to itself, so that no other test can come across it.
stand_in_driver = shared_library('cuda', 'stand_in_driver.cpp', generated_headers,
  soversion: 1,
  cpp_args: cuda_headers,
  include_directories: [private_includes, harness_includes],
  override_options: ['optimization=0'],
)
beside = static_library('beside', 'beside.cpp',
  include_directories: private_includes,
  dependencies: testing_dep,
  cpp_args: cuda_headers,
  override_options: ['optimization=0'],
)
test('beside captures on the GPU',
  executable('beside-tests', link_whole: beside, objects: library_objects, dependencies: [testing_dep, library_dependencies, lesser_gpu]),
  env: test_environment,
  suite: 'gpu',
  timeout: 600,
)
driver_faults = executable('driver-faults', 'driver_faults.cpp',
  include_directories: private_includes,
  link_whole: beside,
  objects: library_objects,
  link_with: stand_in_driver,
  link_args: '-Wl,--disable-new-dtags',  # Its path then outranks LD_LIBRARY_PATH, where a real driver may be.
  dependencies: [testing_dep, library_dependencies, lesser_gpu],
  cpp_args: '-Wno-missing-field-initializers',
  override_options: ['optimization=0'],
)
test('driver faults', driver_faults, env: test_environment, suite: 'unit', timeout: 300)
