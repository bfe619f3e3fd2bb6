foreach(case IN ITEMS announces_before_sudo no_sudo no_apt_and_no_programs no_apt no_micromamba
    missing_library)
  add_test(NAME Dev.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/dev_test.sh ${case})
  set_tests_properties(Dev.${case} PROPERTIES LABELS dev TIMEOUT 60 SKIP_RETURN_CODE 77)
endforeach()
