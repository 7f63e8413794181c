# What `cmake --install` and CPack lay out. No file holds the prefix, so the tree can be moved.
set(packaging ${CMAKE_CURRENT_LIST_DIR})
set(generated ${PROJECT_BINARY_DIR}/generated)

# The program describes its own commands, so the man page and the completions cannot go stale.
function(generate writer name destination)
  add_custom_command(
    OUTPUT ${generated}/${name}
    COMMAND vlroute run generate.lua ${writer} ${generated}/${name}
    DEPENDS vlroute ${packaging}/generate.lua ${packaging}/${writer}.lua
    WORKING_DIRECTORY ${packaging}
    COMMENT "Writing ${name}"
    VERBATIM)
  add_custom_target(vlroute_${writer} ALL DEPENDS ${generated}/${name})
  install(FILES ${generated}/${name} DESTINATION ${destination} ${ARGN})
endfunction()

generate(manual vlroute.1 share/man/man1)
generate(bash vlroute.bash share/bash-completion/completions RENAME vlroute)
generate(fish vlroute.fish share/fish/vendor_completions.d)
generate(zsh _vlroute share/zsh/site-functions)

add_custom_command(
  OUTPUT ${generated}/vlroute.schema.json
  COMMAND ${CMAKE_COMMAND} -E make_directory ${generated}
  COMMAND vlroute schema --out ${generated}/vlroute.schema.json
  DEPENDS vlroute
  VERBATIM)
add_custom_target(vlroute_schema ALL DEPENDS ${generated}/vlroute.schema.json)
install(FILES ${generated}/vlroute.schema.json DESTINATION share/vlroute)

install(TARGETS vlroute RUNTIME DESTINATION bin)
install(PROGRAMS tools/install-duckdb DESTINATION bin RENAME vlroute-install-duckdb)

# Lua looks in lib/lua/5.4 under both /usr and /usr/local. The path lets the module find lib/vlroute/libduckdb.so.
set_target_properties(vlroute_module PROPERTIES INSTALL_RPATH "$ORIGIN/../../vlroute")
install(TARGETS vlroute_module LIBRARY DESTINATION lib/lua/5.4)

# Copies for people, editors and VLROUTE_RUNTIME. They are off Lua's path: what runs is built into the two files above.
install(DIRECTORY lua policies state DESTINATION share/vlroute PATTERN format-* EXCLUDE)
install(DIRECTORY examples DESTINATION share/vlroute PATTERN .vlroute EXCLUDE PATTERN *.duckdb* EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/vlroute)
install(FILES README.md LICENSE ${packaging}/NOTICE DESTINATION share/doc/vlroute)
install(FILES spec/README.md DESTINATION share/doc/vlroute/spec)

# The manual links to these as they lie in a checkout.
file(MAKE_DIRECTORY ${generated})
foreach(folder examples lua policies state)
  file(CREATE_LINK ../../vlroute/${folder} ${generated}/${folder} SYMBOLIC)
  install(FILES ${generated}/${folder} DESTINATION share/doc/vlroute)
endforeach()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_FILE_NAME vlroute-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "the vlroute authors")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PRE_BUILD_SCRIPTS ${packaging}/debian.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "vlroute decides, records and publishes where each model appears to its readers.\n\
For DuckDB, also run vlroute-install-duckdb.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# No program is linked with these: they load on first use.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "lua-cjson, lua-lpeg, libpq5, libcurl4, libssl3, libstdc++6, zlib1g, libmd0")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, lua-busted")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "lua5.4, npm")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
