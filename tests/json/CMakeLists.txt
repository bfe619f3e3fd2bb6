jitprobe_test(json
  SOURCES cases_test.cpp json_test.cpp oracle_test.cpp
  USES jitprobe_test_support jitprobe_trace_sql)
jitprobe_script(open_page_for_json ../support/open_page.ts ${CMAKE_CURRENT_BINARY_DIR}/open_page.cjs)
add_dependencies(json_test open_page_for_json)
target_compile_definitions(json_test PRIVATE
  CASES="${PROJECT_SOURCE_DIR}/tests/cases"
  OPEN_PAGE="${CMAKE_CURRENT_BINARY_DIR}/open_page.cjs"
  PERFETTO_UI_DIR="${PROJECT_BINARY_DIR}/perfetto"
  SAMPLES="${PROJECT_SOURCE_DIR}/../shared/samples")
