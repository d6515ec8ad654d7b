# Turns off each part that cannot be built here, with a line that says why.

# lapse_needs(OPTION WHAT PACKAGE VERSION) imports PkgConfig::PACKAGE, of that version or later.
macro(lapse_needs option what package least)
  if(${option})
    cmake_pkg_config(IMPORT ${package} >=${least} QUIET)
    if(NOT TARGET PkgConfig::${package})
      message(NOTICE "Leaving out ${what}: found no ${package}.pc of version ${least} or later.")
      set(${option} OFF)
    endif()
  endif()
endmacro()

if(LAPSE_TOOLS AND NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  message(NOTICE "Leaving out the lapse command and liblapse-store, which need Linux.")
  set(LAPSE_TOOLS OFF)
endif()
if(NOT LAPSE_TOOLS)
  set(LAPSE_STORE OFF)
endif()
lapse_needs(LAPSE_STORE "liblapse-store and --store" hiredis 0.14)
lapse_needs(LAPSE_STORE "liblapse-store and --store" openssl 3)
lapse_needs(LAPSE_TOOLS "the lapse command" json-c 0.15)
lapse_needs(LAPSE_TOOLS "the lapse command" libpcre2-8 10.30)
lapse_needs(LAPSE_TOOLS "the lapse command" zlib 1.2)
lapse_needs(LAPSE_TOOLS "the lapse command" libmicrohttpd 0.9.74)

# Debian's redis-tools has the server, under a name that makes it do something else.
if(LAPSE_STORE AND (LAPSE_TESTS OR LAPSE_BENCH))
  find_program(LAPSE_REDIS NAMES redis-server valkey-server redis-check-rdb REQUIRED)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${LAPSE_REDIS} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/redis-server SYMBOLIC)
endif()
