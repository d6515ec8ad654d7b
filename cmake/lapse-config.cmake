# find_package(lapse) gives lapse::lapse (static) and lapse::lapse-shared.
# With COMPONENTS store, it also gives lapse::lapse-store and lapse::lapse-store-shared.
include(${CMAKE_CURRENT_LIST_DIR}/lapse-targets.cmake)

foreach(component ${lapse_FIND_COMPONENTS})
  if(component STREQUAL store AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/lapse-store-targets.cmake)
    if(CMAKE_VERSION VERSION_LESS 4.4)
      message(FATAL_ERROR "lapse's component 'store' needs CMake 4.4. With an older one, use pkg-config.")
    endif()
    cmake_pkg_config(IMPORT hiredis REQUIRED)
    cmake_pkg_config(IMPORT openssl REQUIRED)
    include(${CMAKE_CURRENT_LIST_DIR}/lapse-store-targets.cmake)
  elseif(lapse_FIND_REQUIRED_${component})
    set(lapse_FOUND FALSE)
    set(lapse_NOT_FOUND_MESSAGE "This installation of lapse has no component '${component}'.")
  endif()
endforeach()
