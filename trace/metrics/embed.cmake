# Writes the metrics' SQL into metric_files.inc. That happens while configuring, so the file is there
# for the linter too, and a cross build needs no tool of its own. Editing one configures again.
set(metric_files "")
foreach(metric hot_paths samples regions values cpu trace_health)
  set(sql_file ${CMAKE_CURRENT_LIST_DIR}/${metric}.sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sql_file})
  file(READ ${sql_file} sql)
  string(APPEND metric_files "metric_from(\"${metric}\", R\"sql(${sql})sql\"),\n")
endforeach()
file(CONFIGURE OUTPUT embedded/metric_files.inc CONTENT "@metric_files@" @ONLY)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/metrics.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/embedded)
