cmake_minimum_required(VERSION 3.19)
project(vlroute VERSION 0.1.0 DESCRIPTION "Publishes the views of SQLMesh and dbt models where they belong" LANGUAGES C)

option(VLROUTE_WERROR "Treat warnings as errors" OFF)
option(VLROUTE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE VLR_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                    $<$<BOOL:${VLROUTE_WERROR}>:-Werror>)
if(VLROUTE_SANITIZE)
  add_compile_definitions(VLR_SANITIZE)
  add_compile_options(-g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # AddressSanitizer must meet the C++ library before DuckDB throws through it.
  add_link_options(-fsanitize=address,undefined -Wl,--push-state,--no-as-needed,-l:libstdc++.so.6,--pop-state)
endif()

# tools/setup installs all of these on Debian and Ubuntu.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_search_module(LUA REQUIRED lua5.4 lua-5.4 lua54)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET lmdb yaml-0.1 libpcre2-8)
pkg_check_modules(XXHASH REQUIRED libxxhash)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
find_file(ARGPARSE_FILE argparse.lua PATHS /usr/local/share /usr/share PATH_SUFFIXES lua/5.4 REQUIRED)
find_library(CJSON_MODULE cjson.so PATH_SUFFIXES lua/5.4 REQUIRED) # not linked: scripts and policies require it
include_directories(src)
include_directories(SYSTEM ${LUA_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIRS})

# Plain C, which knows nothing of Lua.
file(GLOB core_sources CONFIGURE_DEPENDS src/core/*.c src/sql/*.c)
add_library(vlroute_core STATIC ${core_sources})
target_link_libraries(vlroute_core PUBLIC PkgConfig::LIBRARIES ${UNISTRING_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)

include(src/host/bundle.cmake)

# The bindings and the bundled Lua, shared by the program and by the module for a stock interpreter.
file(GLOB binding_sources CONFIGURE_DEPENDS src/bindings/*.c)
add_library(vlroute_bindings OBJECT ${binding_sources} ${bundle_source})
target_link_libraries(vlroute_bindings PUBLIC vlroute_core)

# Lua runs faster linked in. LPeg and other modules then find its functions in the program.
find_library(LUA_ARCHIVE liblua5.4.a HINTS ${LUA_LIBRARY_DIRS})
add_executable(vlroute src/host/main.c src/host/pool.c)
if(LUA_ARCHIVE)
  target_link_libraries(vlroute PRIVATE vlroute_bindings -Wl,--whole-archive ${LUA_ARCHIVE} -Wl,--no-whole-archive)
  set_target_properties(vlroute PROPERTIES ENABLE_EXPORTS ON)
else()
  target_link_libraries(vlroute PRIVATE vlroute_bindings ${LUA_LINK_LIBRARIES})
endif()

add_library(vlroute_module MODULE)
target_link_libraries(vlroute_module PRIVATE vlroute_bindings)
set_target_properties(vlroute_module PROPERTIES PREFIX "" OUTPUT_NAME vlroute)

include(tools/packaging/install.cmake)
