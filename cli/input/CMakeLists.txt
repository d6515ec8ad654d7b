add_library(lapse-input STATIC
  date_pattern.c dates.c detect.c fields.c header.c headings.c json_line.c live.c options.c pattern.c reader.c
  rows.c sample.c source.c split.c stray_parts.c time_columns.c times.c width.c zones.c)
target_link_libraries(lapse-input PUBLIC lapse-cli-shared
  PkgConfig::json-c PkgConfig::libpcre2-8 PkgConfig::zlib)
