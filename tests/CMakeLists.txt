find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests spend their time in the code under test, so build them quickly.
add_compile_options(-O0)

temper_library(temper_test_support FOLDERS support
  LINKS temper_common GTest::gmock)

# temper_tests(FOLDER LIBRARY...): one program of all the folder's tests.
function(temper_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}-tests ${sources})
  target_link_libraries(${folder}-tests PRIVATE ${ARGN} temper_test_support GTest::gmock_main)
  gtest_discover_tests(${folder}-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 600 ENVIRONMENT TEMPER_CACHE=${PROJECT_BINARY_DIR}/test-cache)
  add_dependencies(tests ${folder}-tests)
endfunction()

add_custom_target(tests DEPENDS programs temper-line-runner)
temper_tests(common)
temper_tests(coordinator temper_coordinator temper_client)
temper_tests(worker temper_runner httplib::httplib)
temper_tests(fleet temper_coordinator temper_client)

temper_program(temper-line-runner line_task/main.cc temper_runner temper_test_support)
temper_program(temper-probe reference/probe.cc temper_runner)

# Not among `tests`: `./run test gpu` builds and runs it.
temper_program(gpu-tests "gpu/gpu_test.cc;worker/tiny_model.cc"
  temper_runner temper_test_support GTest::gmock_main)
