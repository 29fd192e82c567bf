cmake_minimum_required(VERSION 3.18)
project(consumer CXX)

find_package(kiln REQUIRED)
kiln_add_patterns(mine mine.toml TESTS BENCH)

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE mine)
