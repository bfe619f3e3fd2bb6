# Each part uses only those above it. All but trace_io and diff do without files, threads and mappings,
# so that they also compile to WebAssembly.
find_package(simdjson REQUIRED)
find_package(SQLite3 3.38 REQUIRED)
find_package(ZLIB REQUIRED)
if(NOT EMSCRIPTEN)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
endif()

jitprobe_part(trace_model
  SOURCES model/health.cpp model/labels.cpp model/samples.cpp model/scheduling.cpp
    model/slices/slice_tracks.cpp model/slices/slicer.cpp model/thread_clocks.cpp
  USES jitprobe_definitions jitprobe_printer fmt::fmt)

# Reading.
jitprobe_part(trace
  SOURCES
    import/backlog.cpp
    import/edge_order.cpp
    import/ftrace/event_text.cpp
    import/ftrace/interpreter.cpp
    import/ftrace/line.cpp
    import/ftrace/marker.cpp
    import/ftrace/other_tools.cpp
    import/ftrace/text_reader.cpp
    import/ftrace/two_pass_importer.cpp
    import/htrace/event_decoder.cpp
    import/htrace/importer.cpp
    import/htrace/index.cpp
    import/importer.cpp
    import/jpt/catalog.cpp
    import/jpt/clock.cpp
    import/jpt/run_merger.cpp
    import/jpt/parser.cpp
    import/jpt/reader.cpp
    import/jpt/shelf.cpp
    import/jpt/outside_events.cpp
    import/jpt/registered_code.cpp
    import/jpt/samples.cpp
    import/jpt/version_1.cpp
    import/jpt/version_2.cpp
    import/json/chrome_events.cpp
    import/json/cpu_profile.cpp
    import/json/fuchsia_events.cpp
    import/json/numbers.cpp
    import/json/parser.cpp
    import/json/record.cpp
    import/json/splitter.cpp
    import/nesting.cpp
    import/perfetto/annotations.cpp
    import/perfetto/clocks.cpp
    import/perfetto/descriptors.cpp
    import/perfetto/kernel_events.cpp
    import/perfetto/packets.cpp
    import/perfetto/parser.cpp
    import/perfetto/track_events.cpp
    import/rawtrace/container.cpp
    import/rawtrace/event_decoder.cpp
    import/rawtrace/importer.cpp
    import/rawtrace/pages.cpp
    import/rawtrace/tables.cpp
    import/roster.cpp
    import/systrace/compressed.cpp
    import/systrace/html.cpp
    import/systrace/parser.cpp
    import/text_budget.cpp
    import/timeline.cpp
    import/wrappers/inflater.cpp
    import/wrappers/streams.cpp
    import/wrappers/zip.cpp
  USES jitprobe_blocks jitprobe_trace_model ZLIB::ZLIB)
target_link_libraries(jitprobe_trace PRIVATE PkgConfig::zstd simdjson::simdjson)

jitprobe_part(trace_io
  SOURCES io/read_file.cpp io/read_files.cpp merge/clocks.cpp merge/trace_merger.cpp
  USES jitprobe_trace)

# Sinks.
jitprobe_part(trace_text SOURCES text/hit_text.cpp text/track_text.cpp USES jitprobe_trace_model)

jitprobe_part(trace_export
  SOURCES
    export/exporter.cpp
    export/firefox_writer.cpp
    export/ftrace_text.cpp
    export/hit_arguments.cpp
    export/json_writer.cpp
    export/perfetto_samples.cpp
    export/perfetto_writer.cpp
    export/pprof_writer.cpp
    export/systrace_writer.cpp
    export/window.cpp
    export/writers.cpp
  USES jitprobe_trace_model)

jitprobe_part(analysis
  SOURCES
    analysis/durations.cpp
    analysis/folded_stacks.cpp
    analysis/hot_functions.cpp
    analysis/hot_instructions.cpp
    analysis/paths.cpp
    analysis/profile.cpp
    analysis/slice_times.cpp
    analysis/values.cpp
  USES jitprobe_listing jitprobe_trace_model)

jitprobe_part(report
  SOURCES report/annotated_code.cpp report/excerpt.cpp report/own_share.cpp report/report.cpp
    report/sampled_code.cpp report/samples.cpp report/text.cpp report/typical_values.cpp
  USES jitprobe_analysis jitprobe_listing)

jitprobe_part(diff
  SOURCES diff/addresses.cpp diff/comparison.cpp diff/events.cpp diff/survey.cpp diff/values.cpp
    diff/verdict.cpp
  USES jitprobe_report jitprobe_trace_io jitprobe_trace_text)

# TraceProcessor, and the two libraries that offer it.
jitprobe_part(trace_sql
  SOURCES
    metatrace.cpp
    metrics/metrics.cpp
    metrics/sample_summaries.cpp
    metrics/summaries.cpp
    metrics/time_summaries.cpp
    metrics/value_summaries.cpp
    processor.cpp
    sql/stores/argument_store.cpp
    sql/engine/database.cpp
    sql/columns/int_column.cpp
    sql/engine/probe_functions.cpp
    sql/stores/probe_store.cpp
    sql/engine/query_plan.cpp
    sql/engine/row_search.cpp
    sql/stores/sample_store.cpp
    sql/stores/sched_store.cpp
    sql/stores/slice_store.cpp
    sql/stores/stats_store.cpp
    sql/stores/storage.cpp
    sql/columns/table.cpp
    sql/stores/task_store.cpp
    sql/stores/value_store.cpp
    sql/engine/virtual_table.cpp
  USES jitprobe_analysis jitprobe_listing jitprobe_trace SQLite::SQLite3)
include(metrics/embed.cmake)

if(NOT EMSCRIPTEN)
  add_library(jitprobe_trace_processor SHARED trace_processor.cpp)
  add_library(jitprobe::trace ALIAS jitprobe_trace_processor)
  target_include_directories(jitprobe_trace_processor
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(jitprobe_trace_processor PRIVATE jitprobe_trace_sql)
  set_target_properties(jitprobe_trace_processor PROPERTIES EXPORT_NAME trace)
  jitprobe_hide_internals(jitprobe_trace_processor)
endif()

add_subdirectory(bridge)
