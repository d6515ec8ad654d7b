# What the commands share. Tests link it too.
add_library(lapse-cli-shared STATIC
  calendar.c duration.c escape.c line_file.c report.c timeouts.c transition.c
  ../src/interner/interner.c ../src/patterns/patterns.c)
target_include_directories(lapse-cli-shared PUBLIC . ../src/patterns)
target_link_libraries(lapse-cli-shared PUBLIC lapse)
add_subdirectory(input)

add_executable(lapse-cli main.c)
set_target_properties(lapse-cli PROPERTIES OUTPUT_NAME lapse)
target_link_libraries(lapse-cli PRIVATE lapse-input)
install(TARGETS lapse-cli)

# Each command adds its sources to lapse-cli.
add_subdirectory(replay)
add_subdirectory(watch)
