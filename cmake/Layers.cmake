# A layer is a folder that is built as one library. Its `*_test.cc` files go into a program of tests, by default
# `unit_tests`.

# Precompiled headers: `plain` for the layers that know no API type, `api` for the rest.
function(shunter_precompiled name)
  set(empty "${PROJECT_BINARY_DIR}/precompiled_${name}.cc")
  file(CONFIGURE OUTPUT "${empty}" CONTENT "")
  add_library(precompiled_${name} OBJECT "${empty}")
  target_compile_options(precompiled_${name} PRIVATE ${SHUNTER_WARNINGS})
  target_precompile_headers(precompiled_${name} PRIVATE ${ARGN})
endfunction()

# Compiles each folder's files as one unit, since most of a file's time goes to templates that its neighbours
# use too. So a name in an anonymous namespace must be unique in its folder. A file that defines a
# macro stays apart.
function(shunter_units target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    file(STRINGS "${source}" macros REGEX "^#define" LIMIT_COUNT 1)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    if(NOT macros)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# shunter_layer(FOLDER [API] [NESTED] [TESTS program] [LINKS libraries...])
# The library is named by the folder's path, with `_` for `/`. NESTED takes the folders in it too.
function(shunter_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "API;NESTED" "TESTS" "LINKS")
  if(NOT layer_TESTS)
    set(layer_TESTS unit_tests)
  endif()
  set(glob GLOB)
  if(layer_NESTED)
    set(glob GLOB_RECURSE)
  endif()
  file(${glob} sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "${name}/*.cc")
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$|main\\.cc$")
  string(REPLACE "../" "" target "${name}")
  string(REPLACE "/" "_" target "${target}")

  add_library(${target} STATIC ${sources})
  shunter_units(${target} ${sources})
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${target} PRIVATE ${SHUNTER_WARNINGS})
  target_link_libraries(${target} PUBLIC ${layer_LINKS})
  if(layer_API)
    target_link_libraries(${target} PUBLIC proto)
    target_compile_options(${target} PRIVATE ${SHUNTER_API_OPTIONS})
    target_precompile_headers(${target} REUSE_FROM precompiled_api)
  else()
    target_compile_options(${target} PRIVATE ${SHUNTER_SHAREABLE})
    target_precompile_headers(${target} REUSE_FROM precompiled_plain)
  endif()

  set(uses_grpc FALSE)
  get_property(grpc_users GLOBAL PROPERTY SHUNTER_GRPC_USERS)
  foreach(library IN LISTS layer_LINKS)
    if(library STREQUAL "deps::grpc" OR library IN_LIST grpc_users)
      set(uses_grpc TRUE)
      set_property(GLOBAL APPEND PROPERTY SHUNTER_GRPC_USERS ${target})
    endif()
  endforeach()
  # TSan cannot see the locks inside Debian's gRPC, and would report races that are not there.
  if(tests AND NOT (uses_grpc AND SHUNTER_SANITIZE STREQUAL "thread"))
    target_sources(${layer_TESTS} PRIVATE ${tests})
    shunter_units(${layer_TESTS} ${tests})
    target_link_libraries(${layer_TESTS} PRIVATE ${target})
  endif()
endfunction()

# A program that is static, so that it starts in well under a millisecond and needs nothing of the
# image it runs in. Sanitizers cannot be linked statically.
function(shunter_static_program name source)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE ${SHUNTER_WARNINGS})
  target_link_libraries(${name} PRIVATE ${ARGN})
  if(NOT SHUNTER_SANITIZE)
    target_link_options(${name} PRIVATE -static -s)
    set_target_properties(${name} PROPERTIES SHUNTER_STATIC ON)
  endif()
  if(SHUNTER_STATIC_SYSROOT)
    target_link_options(${name} PRIVATE "--sysroot=${SHUNTER_STATIC_SYSROOT}"
                        "-B${SHUNTER_STATIC_SYSROOT}/usr/lib64")
    # conda-forge's libstdc++ refers to these weakly, and a static link would leave them null.
    set(weak once getspecific setspecific key_create key_delete create join detach equal self cancel
        mutex_init mutex_destroy mutex_lock mutex_trylock mutex_timedlock mutex_unlock
        mutexattr_init mutexattr_settype mutexattr_destroy
        cond_init cond_destroy cond_signal cond_broadcast cond_wait cond_timedwait
        rwlock_init rwlock_destroy rwlock_rdlock rwlock_tryrdlock rwlock_timedrdlock
        rwlock_wrlock rwlock_trywrlock rwlock_timedwrlock rwlock_unlock)
    list(TRANSFORM weak PREPEND pthread_)
    list(APPEND weak __pthread_key_create sched_yield)
    list(TRANSFORM weak PREPEND "-Wl,--undefined=")
    target_link_options(${name} PRIVATE ${weak})
  endif()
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

# The same for text files, joined into one. Each follows a line of a form feed and its name.
function(shunter_embed_texts name)
  set(joined "${PROJECT_BINARY_DIR}/${name}.txt")
  add_custom_command(
    OUTPUT "${joined}"
    COMMAND sh -ec [[for file; do printf '\f%s\n' "${file##*/}"; cat "$file"; done >"$0"]]
            "${joined}" ${ARGN}
    DEPENDS ${ARGN}
    VERBATIM)
  shunter_embed(${name} "${joined}")
endfunction()
