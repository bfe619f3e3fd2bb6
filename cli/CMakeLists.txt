find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# What the commands share.
jitprobe_part(cli_support
  SOURCES support/child.cpp support/filters.cpp support/input.cpp support/messages.cpp support/output.cpp support/progress.cpp support/size.cpp support/time_span.cpp
  USES jitprobe_runtime jitprobe_trace_io)

add_executable(jitprobe_cli
  commands/convert.cpp
  commands/diff.cpp
  support/event_filter.cpp
  main.cpp
  commands/metrics.cpp
  commands/orc.cpp
  commands/print.cpp
  commands/query.cpp
  sql/query_session.cpp
  commands/record.cpp
  support/places.cpp
  support/record_summary.cpp
  commands/report.cpp
  sql/result_writer.cpp
  support/spool.cpp
  sql/sql_shell.cpp
  commands/view.cpp
  support/view_server.cpp
  commands/wasm_inspect.cpp
  commands/wasm_instrument.cpp
  commands/wasm_markers.cpp)
target_link_libraries(jitprobe_cli PRIVATE
  jitprobe_cli_support CLI11::CLI11 PkgConfig::httplib
  # record
  jitprobe_chromium_launch jitprobe_node_launch jitprobe_watchers
  # print, report, diff, query, metrics and convert
  jitprobe_diff jitprobe_report jitprobe_trace_export jitprobe_trace_sql jitprobe_trace_text
  # wasm
  jitprobe_wasm jitprobe_wasm_inspect jitprobe_wasm_instrument)
set_target_properties(jitprobe_cli PROPERTIES OUTPUT_NAME jitprobe)
# main.cpp is slow to optimise, but must be: the linker uses its copies of templates for all files.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS JITPROBE_VERSION="${PROJECT_VERSION}")

# `jitprobe view` serves ../share/jitprobe/viewer, which the npm package's build makes.
set(viewer ${PROJECT_SOURCE_DIR}/js/dist/viewer)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/jitprobe)
file(CREATE_LINK ${viewer} ${PROJECT_BINARY_DIR}/share/jitprobe/viewer SYMBOLIC)
install(DIRECTORY ${viewer} DESTINATION share/jitprobe OPTIONAL)

# `jitprobe orc` finds this in ../lib/jitprobe, and so needs no LLVM itself.
if(TARGET jitprobe_orc)
  add_executable(jitprobe_orc_runner
    orc_runner/linking.cpp orc_runner/main.cpp orc_runner/program.cpp
    orc_runner/thread_locals.cpp)
  target_link_libraries(jitprobe_orc_runner PRIVATE jitprobe_orc jitprobe_orc_names jitprobe_printer)
  # Its time goes to LLVM's library and to the program that it runs.
  target_compile_options(jitprobe_orc_runner PRIVATE -O0)
  set_target_properties(jitprobe_orc_runner PROPERTIES
    OUTPUT_NAME orc_runner
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/jitprobe)
  jitprobe_find_libraries_from(jitprobe_orc_runner lib/jitprobe)
  install(TARGETS jitprobe_orc_runner RUNTIME DESTINATION lib/jitprobe COMPONENT jitprobe-orc)
  add_dependencies(jitprobe_cli jitprobe_orc_runner)
endif()
