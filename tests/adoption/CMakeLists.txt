# A user's project. It takes lapse from the git URL in FROM_GIT, the folder in FROM_FOLDER, or else
# an installation.
cmake_minimum_required(VERSION 4.4)
project(user C)

if(FROM_GIT)
  include(FetchContent)
  FetchContent_Declare(lapse GIT_REPOSITORY ${FROM_GIT} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(lapse)
elseif(FROM_FOLDER)
  file(TO_CMAKE_PATH ${FROM_FOLDER} folder)
  add_subdirectory(${folder} lapse)
else()
  find_package(lapse 0.1 REQUIRED COMPONENTS store)
  add_executable(store_user store_user.c)
  target_link_libraries(store_user PRIVATE lapse::lapse-store)
  add_executable(shared_store_user user.c)
  target_link_libraries(shared_store_user PRIVATE lapse::lapse-store-shared)
endif()

add_executable(user user.c)
target_link_libraries(user PRIVATE lapse::lapse)
enable_testing()
add_test(NAME user COMMAND user)
