find_program(CARGO cargo REQUIRED)
set(CARGO_TARGET_DIR $ENV{CARGO_TARGET_DIR} CACHE PATH "Where cargo builds")
if(NOT CARGO_TARGET_DIR)
  set(CARGO_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo)
endif()

# temper_crate(FOLDER LIBRARY): builds the crate temper-NAME, where NAME is the folder's
# last part, and links it into LIBRARY.
function(temper_crate folder library)
  get_filename_component(crate ${folder} ABSOLUTE)
  cmake_path(GET crate FILENAME name)
  set(archive ${CMAKE_CURRENT_BINARY_DIR}/lib${name}_crate.a)
  file(GLOB sources CONFIGURE_DEPENDS ${crate}/src/*.rs)
  # Each crate has a folder of its own, or one would wait for the other's lock.
  add_custom_command(OUTPUT ${archive}
    COMMAND ${CARGO} build --quiet --release --manifest-path ${crate}/Cargo.toml
            --target-dir ${CARGO_TARGET_DIR}/${name}
    COMMAND ${CMAKE_COMMAND} -E copy ${CARGO_TARGET_DIR}/${name}/release/libtemper_${name}.a ${archive}
    DEPENDS ${crate}/Cargo.toml ${sources}
    COMMENT "Building the Rust libraries of ${folder}" VERBATIM)
  target_sources(${library} PRIVATE ${archive})
  target_link_libraries(${library} PUBLIC ${archive} ${CMAKE_DL_LIBS})
endfunction()
