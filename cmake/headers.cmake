# temper_precompile(TARGET [HEADER]...): parses the libraries' heavy headers once
# for a target, which halves its build. None of ours is among them, so an edit
# never rebuilds everything. scripts/tidy.sh does the same for clang-tidy.
function(temper_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -fpch-preprocess)  # For ccache.
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <filesystem> <functional> <map> <optional> <set> <string> <vector>
    <absl/status/statusor.h> <absl/strings/str_format.h> <absl/strings/str_join.h>
    <absl/strings/str_split.h> <absl/synchronization/mutex.h> <absl/time/time.h>
    <google/protobuf/map_field.h> <google/protobuf/message.h>
    <google/protobuf/timestamp.pb.h> <nlohmann/json.hpp> ${ARGN})
endfunction()
