find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests spend their time in the code under test, so build them quickly.
add_compile_options(-O0)
temper_precompile(temper_test_headers <gmock/gmock.h>)
target_link_libraries(temper_test_headers PRIVATE GTest::gmock)
set(common temper_api temper_net temper_run)

# temper_test_library(FOLDER LIBRARY...)
function(temper_test_library folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(temper_${folder} STATIC ${sources})
  target_link_libraries(temper_${folder} PUBLIC ${ARGN})
  temper_share_work(temper_${folder} temper_test_headers)
endfunction()

temper_test_library(support ${common} CURL::libcurl GTest::gmock RocksDB::rocksdb-shared)
target_compile_definitions(temper_support PRIVATE
  TEMPER_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

# temper_tests(FOLDER LIBRARY...): one program of all the folder's tests.
function(temper_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  temper_program(${folder}-tests "${sources}" ${ARGN} temper_support GTest::gmock_main)
  temper_share_work(${folder}-tests temper_test_headers tests/${folder})
  # Tests run two at a time, and threads that spin while they wait would starve each other.
  gtest_discover_tests(${folder}-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 600 ENVIRONMENT TEMPER_CACHE=${PROJECT_BINARY_DIR}/test-cache
    ENVIRONMENT_MODIFICATION OMP_WAIT_POLICY=set:passive)
endfunction()

temper_tests(common)
temper_tests(client temper_client)
temper_tests(coordinator temper_coordinator temper_client)
temper_tests(worker temper_selftest httplib::httplib)
target_compile_options(worker-tests PRIVATE -fopenmp-simd)
# These two start the real programs: the first with a stand-in for the runner.
temper_tests(daemons temper_coordinator temper_client temper_daemon)
temper_tests(fleet temper_coordinator temper_client)

temper_program(temper-line-runner line_task/main.cc temper_commands temper_support)
temper_program(temper-puppet puppet/main.cc ${common})
temper_program(temper-probe reference/probe.cc temper_commands)

temper_test_library(simulator temper_coordinator temper_daemon temper_support)
# Its checks run after every step, so here the test's own code is what takes the time.
target_compile_options(temper_simulator PUBLIC -O2)
set_target_properties(temper_simulator PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
temper_program(temper-simulator simulator/main.cc temper_simulator temper_cli11)
add_test(NAME Simulator COMMAND temper-simulator --seeds 1000)

# Those that need no libtorch, and so can run under the sanitizers.
add_custom_target(threaded-tests DEPENDS light-programs coordinator-tests daemons-tests temper-puppet)
add_custom_target(light-tests DEPENDS threaded-tests client-tests common-tests temper-simulator)
add_custom_target(tests DEPENDS programs light-tests fleet-tests worker-tests temper-line-runner)

# These link only with the compiler and flags of `./run test fuzz`.
foreach(reader recipe campaign records safetensors)
  temper_program(fuzz-${reader} fuzz/${reader}.cc temper_spec)
  target_link_options(fuzz-${reader} PRIVATE -fsanitize=fuzzer)
endforeach()
foreach(source safetensors tensor_names)
  target_sources(fuzz-safetensors PRIVATE ${PROJECT_SOURCE_DIR}/worker/runner/model/io/${source}.cc)
endforeach()
