# No files, threads or mappings here, so that it also compiles to WebAssembly.
jitprobe_part(trace
  SOURCES
    export/hit_text.cpp
    import/jpt/catalog.cpp
    import/jpt/clock.cpp
    import/jpt/merger.cpp
    import/jpt/parser.cpp
    import/jpt/reader.cpp
    model/health.cpp
    model/scheduling.cpp
    model/slices.cpp
  USES jitprobe_definitions jitprobe_printer fmt::fmt)

jitprobe_part(trace_io SOURCES io/read_file.cpp USES jitprobe_trace)
