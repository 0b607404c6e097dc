# temper_share_work(TARGET [HEADER]...): does once what a target's sources would
# each repeat, which is most of the time of both the build and clang-tidy.
#
# The libraries' heavy headers are precompiled. None of ours is among them, so an
# edit never rebuilds everything. A folder's sources are compiled as one unit, so
# the names that they keep to themselves must differ.
function(temper_share_work target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # The first is for ccache. The second would take a unit's sources for headers.
    target_compile_options(${target} PRIVATE -fpch-preprocess -Wno-subobject-linkage)
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <filesystem> <functional> <map> <optional> <set> <string> <vector>
    <absl/status/statusor.h> <absl/strings/str_format.h> <absl/strings/str_join.h>
    <absl/strings/str_split.h> <absl/synchronization/mutex.h> <absl/time/time.h>
    <google/protobuf/map_field.h> <google/protobuf/message.h>
    <google/protobuf/timestamp.pb.h> <nlohmann/json.hpp> ${ARGN})

  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} unit)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()
