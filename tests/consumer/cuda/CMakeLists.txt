cmake_minimum_required(VERSION 3.22)
project(cuda_consumer LANGUAGES CUDA)

find_package(kiln REQUIRED)

add_executable(app app.cu)
target_link_libraries(app PRIVATE kiln::kiln)
