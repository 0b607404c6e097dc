find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests spend their time in the code under test, so build them quickly.
add_compile_options(-O0)

temper_library(temper_test_support FOLDERS support
  LINKS temper_common CURL::libcurl GTest::gmock RocksDB::rocksdb-shared)

# temper_tests(FOLDER LIBRARY...): one program of all the folder's tests.
function(temper_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}-tests ${sources})
  target_link_libraries(${folder}-tests PRIVATE ${ARGN} temper_test_support GTest::gmock_main)
  temper_share_work(${folder}-tests <gmock/gmock.h>)
  gtest_discover_tests(${folder}-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 600 ENVIRONMENT TEMPER_CACHE=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

temper_tests(common)
temper_tests(coordinator temper_coordinator temper_client)
temper_tests(daemons temper_coordinator temper_client temper_daemon)
temper_tests(worker temper_runner httplib::httplib)
target_compile_options(worker-tests PRIVATE -fopenmp-simd)
temper_tests(fleet temper_coordinator temper_client)
set_source_files_properties(daemons/backup_test.cc
  PROPERTIES COMPILE_DEFINITIONS TEMPER_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
             SKIP_PRECOMPILE_HEADERS ON)

temper_program(temper-line-runner line_task/main.cc temper_runner temper_test_support)
temper_program(temper-puppet puppet/main.cc temper_common)
temper_program(temper-probe reference/probe.cc temper_runner)

temper_library(temper_simulator FOLDERS simulator LINKS temper_coordinator temper_test_support)
temper_program(temper-simulator simulator/main.cc temper_simulator)
add_test(NAME Simulator COMMAND temper-simulator --seeds 1000)

# Those that need no libtorch, and so can run under the sanitizers.
add_custom_target(light-tests DEPENDS
  light-programs common-tests coordinator-tests daemons-tests temper-puppet temper-simulator)
add_custom_target(tests DEPENDS programs light-tests fleet-tests worker-tests temper-line-runner)

# These link only with the compiler and flags of `./run test fuzz`.
foreach(reader recipe campaign safetensors)
  temper_program(fuzz-${reader} fuzz/${reader}.cc temper_common)
  target_link_options(fuzz-${reader} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(fuzz-safetensors PRIVATE ${PROJECT_SOURCE_DIR}/worker/model/safetensors.cc)
