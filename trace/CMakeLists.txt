# No files, threads or mappings here, so that it also compiles to WebAssembly.
jitprobe_part(trace
  SOURCES
    export/hit_text.cpp
    import/jpt/catalog.cpp
    import/jpt/clock.cpp
    import/jpt/merger.cpp
    import/jpt/parser.cpp
    import/jpt/reader.cpp
    import/jpt/switches.cpp
    model/health.cpp
    model/scheduling.cpp
    model/slices.cpp
  USES jitprobe_definitions jitprobe_printer fmt::fmt)

jitprobe_part(trace_io SOURCES io/read_file.cpp USES jitprobe_trace)

jitprobe_part(trace_export
  SOURCES
    export/exporter.cpp
    export/ftrace_text.cpp
    export/hit_arguments.cpp
    export/json_writer.cpp
    export/perfetto_writer.cpp
    export/window.cpp
    export/writers.cpp
  USES jitprobe_trace)
