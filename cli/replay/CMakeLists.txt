add_library(lapse-replay STATIC
  bad_rows.c clock_changes.c day_order.c gaps.c history.c load.c local_times.c outliers.c play.c
  progress.c replay.c sort.c sparse_gaps.c summary.c years.c)
target_link_libraries(lapse-replay PUBLIC lapse-input)
target_link_libraries(lapse-cli PRIVATE lapse-replay)
