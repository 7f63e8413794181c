# Builds the Lua files into the program, which so starts quickly and runs from anywhere.
# Sets bundle_source. A new file is picked up by its place in the tree:
#
#   lua/vlroute/a/b.lua, a/b/init.lua   module vlroute.a.b
#   state/a.lua                         module vlroute.state.a
#   policies/, lua/scripts/, lua/assets/   assets, by their paths
#   src/bindings/a.c with a luaopen     module vlroute.native.a
#
# runtime.lua names the files of VLROUTE_RUNTIME by the same rules.
set(root ${PROJECT_SOURCE_DIR})
set(bundle_entries module argparse ${ARGPARSE_FILE})
set(bundle_files)

macro(bundle kind name file)
  list(APPEND bundle_entries ${kind} ${name} ${file})
  list(APPEND bundle_files ${root}/${file})
endmacro()

file(GLOB_RECURSE modules RELATIVE ${root} CONFIGURE_DEPENDS lua/vlroute/*.lua state/*.lua)
foreach(file lua/vlroute.lua ${modules})
  string(REGEX REPLACE "^lua/|(/init)?\\.lua$" "" name ${file})
  string(REGEX REPLACE "^state/" "vlroute/state/" name ${name})
  string(REPLACE "/" "." name ${name})
  bundle(module ${name} ${file})
endforeach()

bundle(module vlroute.runtime src/host/runtime.lua)

file(GLOB_RECURSE assets RELATIVE ${root} CONFIGURE_DEPENDS policies/* lua/scripts/* lua/assets/*)
foreach(file ${assets})
  bundle(asset ${file} ${file})
endforeach()

file(GLOB_RECURSE sources RELATIVE ${root} CONFIGURE_DEPENDS src/*.c src/*.h)
foreach(file ${sources})
  get_filename_component(name ${file} NAME_WE)
  file(STRINGS ${root}/${file} opener REGEX "^VLR_EXPORT int luaopen_vlroute_native_${name}\\(")
  if(opener)
    bundle(native ${name} ${file})
  else()
    bundle(source ${name} ${file})
  endif()
endforeach()

add_executable(embed src/host/embed.c)
target_link_libraries(embed PRIVATE vlroute_core ${LUA_LINK_LIBRARIES})

set(bundle_source ${PROJECT_BINARY_DIR}/bundle.c)
add_custom_command(
  OUTPUT ${bundle_source}
  COMMAND embed ${bundle_source} ${bundle_entries}
  DEPENDS embed ${bundle_files} ${ARGPARSE_FILE}
  WORKING_DIRECTORY ${root}
  COMMENT "Bundling the Lua files"
  VERBATIM)
set_source_files_properties(${bundle_source} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
