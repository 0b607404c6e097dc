# Does once what sources would each repeat, which is most of the time of both the
# build and clang-tidy. Nothing depends on it: ./run lint compiles each source alone.

# CLI11 is header-only unless its functions are compiled once, like this.
get_target_property(cli11_headers CLI11::CLI11 INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB cli11_parts ${cli11_headers}/CLI/impl/*_inl.hpp)
list(TRANSFORM cli11_parts REPLACE ".+" "#include <\\0>")
list(JOIN cli11_parts "\n" cli11_parts)
file(CONFIGURE OUTPUT ${GENERATED}/cli11.cc CONTENT "#include <CLI/CLI.hpp>\n${cli11_parts}\n")
add_library(temper_cli11 STATIC ${GENERATED}/cli11.cc)
target_link_libraries(temper_cli11 PUBLIC CLI11::CLI11)
target_compile_definitions(temper_cli11 PUBLIC CLI11_COMPILE)
target_compile_options(temper_cli11 PRIVATE -O0)

set(LIBRARIES_FOR_ALL temper_proto temper_cli11 nlohmann_json::nlohmann_json
  absl::check absl::crc32c absl::log absl::log_initialize absl::status absl::statusor absl::strings
  absl::str_format absl::synchronization absl::time)

function(temper_allow_precompiled target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # The first is for ccache. The second would take a unit's sources for headers.
    target_compile_options(${target} PRIVATE -fpch-preprocess -Wno-subobject-linkage)
  endif()
endfunction()

# temper_precompile(NAME [HEADER]...): the libraries' heavy headers and the protos', for other
# targets to share. None that we write is among them, so an edit never rebuilds everything.
function(temper_precompile name)
  file(CONFIGURE OUTPUT ${GENERATED}/${name}.cc CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${GENERATED}/${name}.cc)
  target_link_libraries(${name} PRIVATE temper_options ${LIBRARIES_FOR_ALL})
  temper_allow_precompiled(${name})
  target_precompile_headers(${name} PRIVATE
    <algorithm> <filesystem> <functional> <map> <optional> <set> <string> <vector>
    <absl/status/statusor.h> <absl/strings/str_format.h> <absl/strings/str_join.h>
    <absl/strings/str_split.h> <absl/synchronization/mutex.h> <absl/time/time.h>
    <google/protobuf/map_field.h> <google/protobuf/message.h>
    <google/protobuf/timestamp.pb.h> <nlohmann/json.hpp>
    <temper/v1/client_service.pb.h> <temper/v1/job.pb.h> ${ARGN})
endfunction()

temper_precompile(temper_headers)
set(PRECOMPILED_HEADERS temper_headers)

# temper_share_work(TARGET HEADERS [UNIT]): gives it those precompiled headers, and
# compiles each folder's sources as one unit, or all of them as UNIT. The names that
# the sources of a unit keep to themselves must therefore differ.
function(temper_share_work target headers)
  temper_allow_precompiled(${target})
  target_precompile_headers(${target} REUSE_FROM ${headers})
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH unit)
    cmake_path(RELATIVE_PATH unit BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(ARGN)
      set(unit ${ARGN})
    endif()
    string(MAKE_C_IDENTIFIER ${unit} unit)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()
