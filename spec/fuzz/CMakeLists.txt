# The fuzzer and the allocation test, built with clang beside the program's own sources. spec/fuzz/build runs this.
cmake_minimum_required(VERSION 3.18)
project(vlroute_fuzz LANGUAGES C)

set(CMAKE_BUILD_TYPE Fuzz)
add_compile_options(-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
add_subdirectory(../.. vlroute EXCLUDE_FROM_ALL)

find_package(PkgConfig REQUIRED)
pkg_search_module(LUA REQUIRED lua5.4 lua-5.4 lua54)
foreach(program fuzz allocations)
  add_executable(${program} ${program}.c)
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
  target_include_directories(${program} PRIVATE ../../src ${LUA_INCLUDE_DIRS})
  target_link_libraries(${program} PRIVATE vlroute_bindings ${LUA_LINK_LIBRARIES})
endforeach()
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
