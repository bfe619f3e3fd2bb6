jitprobe_part(wasm_instrument
  SOURCES as_calls.cpp as_metadata.cpp instrument.cpp module_writer.cpp plan.cpp selection.cpp
  USES jitprobe_wasm_format jitprobe_printer)
