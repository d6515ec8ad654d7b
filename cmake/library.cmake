# lapse_library(NAME HEADERS ... SOURCES ... [LIBRARIES ...]) makes the static library NAME and,
# unless lapse is part of another project, the shared library NAME-shared. Both install as libNAME.
# NAME.map lists what the shared one exports.
function(lapse_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;SOURCES;LIBRARIES")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set(targets ${name})
  get_property(can_share GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
  if(PROJECT_IS_TOP_LEVEL AND can_share)
    add_library(${name}-shared SHARED ${arg_SOURCES})
    set_target_properties(${name}-shared PROPERTIES
      OUTPUT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
      DEFINE_SYMBOL LAPSE_BUILDING_SHARED IMPORT_SUFFIX .dll${CMAKE_STATIC_LIBRARY_SUFFIX})
    list(TRANSFORM arg_LIBRARIES REPLACE ^lapse$ lapse-shared)
    target_link_libraries(${name}-shared PRIVATE ${arg_LIBRARIES})
    if(lapse-shared IN_LIST arg_LIBRARIES)
      set_target_properties(${name}-shared PROPERTIES INSTALL_RPATH $ORIGIN)
    endif()
    if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
      set(map ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
      target_link_options(${name}-shared PRIVATE -Wl,--version-script=${map})
      set_target_properties(${name}-shared PROPERTIES LINK_DEPENDS ${map})
    endif()
    list(APPEND targets ${name}-shared)
  endif()
  foreach(target ${targets})
    add_library(lapse::${target} ALIAS ${target})
    target_sources(${target} PUBLIC
      FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${arg_HEADERS})
    if(CMAKE_SYSTEM_NAME STREQUAL Linux)
      # A C++ exception may pass through, and on 32-bit ARM, C has no tables for that by default.
      target_compile_options(${target} PRIVATE -fno-semantic-interposition -funwind-tables)
    endif()
  endforeach()
  if(PROJECT_IS_TOP_LEVEL)
    install(TARGETS ${targets} EXPORT ${name} FILE_SET HEADERS)
  endif()
endfunction()
