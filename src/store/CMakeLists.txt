# The server's script is these files joined, without comments or indentation, as a list of bytes.
set(script "")
foreach(name state clock keys watchers sweeps upgrade exchange)
  set(file ${CMAKE_CURRENT_SOURCE_DIR}/script/${name}.lua)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND script "${text}")
endforeach()
string(REGEX REPLACE "--[^\n]*" "" script "${script}")
string(REGEX REPLACE "\n +" "\n" script "${script}")
string(HEX "${script}" script)
string(REGEX REPLACE "(..)" "0x\\1," script "${script}")
file(CONFIGURE OUTPUT script.inc CONTENT "${script}\n")
include_directories(${CMAKE_CURRENT_BINARY_DIR})

lapse_library(lapse-store
  SOURCES answer.c beat.c bytes.c events.c inbox.c known_keys.c link.c lookup.c outbox.c queries.c
          request.c retirements.c router.c sentinel.c settings.c store.c tls.c url.c
          ../patterns/patterns.c
  LIBRARIES lapse PkgConfig::hiredis PkgConfig::openssl -pthread)
