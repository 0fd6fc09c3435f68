# One folder under src/ is one library. Its `*_test.cc` files go into the program `unit_tests`.

# Precompiled headers: `plain` for the layers that know no API type, `api` for the rest.
function(shunter_precompiled name)
  set(empty "${PROJECT_BINARY_DIR}/precompiled_${name}.cc")
  file(CONFIGURE OUTPUT "${empty}" CONTENT "")
  add_library(precompiled_${name} OBJECT "${empty}")
  target_compile_options(precompiled_${name} PRIVATE ${SHUNTER_WARNINGS})
  target_precompile_headers(precompiled_${name} PRIVATE ${ARGN})
endfunction()

# shunter_layer(NAME [API] [LINKS libraries...])
function(shunter_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "API" "" "LINKS")
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "${name}/*.cc")
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$|main\\.cc$")
  string(REPLACE "/" "_" target "${name}")

  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${target} PRIVATE ${SHUNTER_WARNINGS})
  target_link_libraries(${target} PUBLIC ${layer_LINKS})
  if(layer_API)
    target_link_libraries(${target} PUBLIC proto)
    target_precompile_headers(${target} REUSE_FROM precompiled_api)
  else()
    target_precompile_headers(${target} REUSE_FROM precompiled_plain)
  endif()

  target_sources(unit_tests PRIVATE ${tests})
  target_link_libraries(unit_tests PRIVATE ${target})
endfunction()

# Defines the object library NAME, which holds FILE between the symbols NAME_begin and NAME_end.
function(shunter_embed name file)
  set(source "${PROJECT_BINARY_DIR}/${name}.cc")
  add_custom_command(
    OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DNAME=${name}" "-DFILE=${file}" "-DOUTPUT=${source}"
            -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
    DEPENDS "${file}" ${ARGN} "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
    VERBATIM)
  add_library(${name} STATIC "${source}")
endfunction()
