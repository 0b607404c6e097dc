# Each folder of sources is one library, with its own namespace. scripts/check_layers.py
# holds the sources to what is declared here, which it reads from layers.txt.
set(LAYERS_FILE ${PROJECT_BINARY_DIR}/layers.txt)
file(WRITE ${LAYERS_FILE} "")

# temper_layer(FOLDER) makes the library temper_NAME, where NAME is the folder's
# last part, from all the sources below it but main.cc.
#   USES       the NAMEs of the layers whose headers it may include, with those that
#              they use. They must have been declared already, so there is no cycle.
#   LINKS      other projects' libraries
#   NAMESPACE  by default, temper::NAME
#   PARTS      its subfolders, if each may include only those before it
#   EXCEPT     a regular expression for sources that the caller builds another way
#   TOGETHER   small subfolders that are compiled in one unit with the folder's own sources
#   COLD       it has no hot loop, so it is optimized less and builds sooner
function(temper_layer folder)
  cmake_parse_arguments(arg "COLD" "EXCEPT;NAMESPACE" "LINKS;PARTS;TOGETHER;USES" ${ARGN})
  get_filename_component(path ${folder} ABSOLUTE)
  cmake_path(GET path FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${path}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${path}/(${arg_EXCEPT})")
  endif()
  foreach(used ${arg_USES})
    if(NOT TARGET temper_${used})
      message(FATAL_ERROR "the layer ${name} uses ${used}, which is not declared before it")
    endif()
    list(APPEND arg_LINKS temper_${used})
  endforeach()
  add_library(temper_${name} STATIC ${sources})
  target_link_libraries(temper_${name} PUBLIC temper_options ${arg_LINKS})
  temper_share_work(temper_${name} ${PRECOMPILED_HEADERS})
  if(arg_TOGETHER)
    list(JOIN arg_TOGETHER "/|" parts)
    list(FILTER sources INCLUDE REGEX "^${path}/(${parts}/|[^/]+$)")
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
  endif()
  if(arg_COLD)
    target_compile_options(temper_${name} PRIVATE ${COLD_OPTIONS})
  endif()

  if(NOT arg_NAMESPACE)
    set(arg_NAMESPACE temper::${name})
  endif()
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  file(APPEND ${LAYERS_FILE} "${path} ${arg_NAMESPACE} ${arg_USES} ${arg_PARTS}\n")
endfunction()

# temper_program(NAME SOURCES LIBRARY...)
function(temper_program name sources)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  if(TEMPER_SANITIZE STREQUAL thread)
    target_link_libraries(${name} PRIVATE temper_thread_annotations)
  endif()
  # Commands, model families, losses and tasks register themselves, so nothing refers to their objects.
  set_property(TARGET ${name} PROPERTY LINK_LIBRARY_OVERRIDE
    "WHOLE_ARCHIVE,temper_client,temper_model,temper_train,temper_experiments,temper_matching_game,temper_questions")
endfunction()
