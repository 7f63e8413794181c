# CPack runs this on the staged tree. It makes the changes that Debian's own layout asks for.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  file(READ ${share}/doc/vlroute/LICENSE licence)
  file(READ ${share}/doc/vlroute/NOTICE notice)
  file(WRITE ${share}/doc/vlroute/copyright "${licence}\n${notice}")
  execute_process(COMMAND gzip -9n ${share}/man/man1/vlroute.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
