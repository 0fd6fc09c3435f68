add_subdirectory(proto)

set(plain_headers
  <algorithm> <array> <filesystem> <functional> <map> <memory> <mutex> <optional> <span> <string>
  <thread> <vector> <absl/status/statusor.h> <fmt/core.h> <nlohmann/json.hpp>)
shunter_precompiled(plain ${plain_headers})
shunter_precompiled(api ${plain_headers} <google/cloud/aiplatform/v1/custom_job.pb.h>)
shunter_precompiled(tests ${plain_headers} <google/cloud/aiplatform/v1/custom_job.pb.h>
                    <gmock/gmock.h> <gtest/gtest.h>)
target_compile_options(precompiled_plain PRIVATE ${SHUNTER_SHAREABLE})
target_link_libraries(precompiled_plain PRIVATE Threads::Threads)
target_compile_options(precompiled_api PRIVATE ${SHUNTER_API_OPTIONS})
target_link_libraries(precompiled_api PRIVATE proto)
target_link_libraries(precompiled_tests PRIVATE proto GTest::gmock_main)

add_executable(unit_tests EXCLUDE_FROM_ALL)
target_link_libraries(unit_tests PRIVATE GTest::gmock_main)
target_precompile_headers(unit_tests REUSE_FROM precompiled_tests)
target_compile_options(unit_tests PRIVATE ${SHUNTER_WARNINGS})
# Tests are run once and compiled often.
foreach(target unit_tests precompiled_tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# Apart, so that a sanitizer can be run on all-reduce without building the service.
add_executable(reduce_tests EXCLUDE_FROM_ALL)
target_link_libraries(reduce_tests PRIVATE GTest::gmock_main deps::crypto_archive)
target_compile_options(reduce_tests PRIVATE ${SHUNTER_WARNINGS} -O1)

# The rows are those of docs/architecture.md; tests/test_layers.py holds includes to them.
shunter_layer(base LINKS deps::absl)

shunter_layer(resource API LINKS base)
shunter_layer(http LINKS base OpenSSL::SSL CURL::libcurl)
shunter_layer(scheduler LINKS base)
shunter_layer(search LINKS base Eigen3::Eigen)
shunter_layer(supervisor LINKS base)
shunter_layer(events API LINKS base "${ISAL}")
shunter_layer(reduce TESTS reduce_tests LINKS base)
shunter_layer(reduce/client TESTS reduce_tests LINKS reduce)
shunter_layer(reduce/library TESTS reduce_tests LINKS reduce_client)
# Ranks must compute the same plan on any processor.
target_compile_options(reduce_client PRIVATE -ffp-contract=off)

shunter_layer(store API LINKS resource SQLite::SQLite3)
shunter_layer(rpc API LINKS resource http deps::grpc ZLIB::ZLIB)
shunter_embed(embedded_inspector "${CMAKE_CURRENT_SOURCE_DIR}/executor/inspect_packages.py")
shunter_layer(executor LINKS supervisor embedded_inspector)
shunter_layer(executor/process LINKS executor)
shunter_layer(executor/engine LINKS executor_process)
shunter_layer(executor/container LINKS executor_engine)
shunter_layer(executor/registry LINKS executor_engine http)
shunter_layer(executor/slurm LINKS executor_registry)
shunter_layer(executor/kubernetes LINKS executor_registry)
shunter_layer(spec API LINKS resource search deps::yaml)
shunter_embed(embedded_python_hook "${CMAKE_CURRENT_SOURCE_DIR}/proxy/embedded/sitecustomize.py")
shunter_layer(proxy LINKS http embedded_python_hook)

shunter_layer(operations API LINKS rpc spec store)
shunter_layer(projects API LINKS rpc store)
shunter_layer(logs API LINKS rpc supervisor)
shunter_layer(objects API LINKS rpc spec store "${ISAL}")
shunter_layer(client API LINKS http spec deps::ini)

shunter_layer(jobs API LINKS executor logs objects operations projects proxy scheduler spec)
shunter_layer(studies API LINKS operations projects)
shunter_layer(tensorboard API LINKS events objects operations projects)
shunter_layer(metadata API LINKS operations projects)

file(GLOB launcher_files CONFIGURE_DEPENDS launcher/embedded/*.py launcher/embedded/*.yaml)
shunter_embed_texts(embedded_launcher_files ${launcher_files})
shunter_layer(launcher API LINKS client deps::archive ZLIB::ZLIB embedded_launcher_files)
shunter_layer(mount API LINKS client "${FUSE}")

shunter_layer(tuning API LINKS events jobs studies)
shunter_layer(experiments API LINKS jobs metadata tensorboard)

shunter_layer(pipelines API LINKS tuning)
shunter_layer(legacy API LINKS tuning)
include("${PROJECT_SOURCE_DIR}/cmake/Web.cmake")
shunter_layer(console API LINKS experiments tuning embedded_web)

shunter_layer(server API LINKS client console executor_container executor_kubernetes executor_slurm
                               legacy pipelines)
shunter_layer(cli API LINKS launcher mount reduce server CLI11::CLI11)
shunter_layer(fuzz API LINKS launcher metadata reduce tensorboard tuning)

# TSan takes every clone() for a fork(). It does not intercept glibc's other name for it.
if(SHUNTER_SANITIZE STREQUAL "thread")
  set_source_files_properties(base/process.cc PROPERTIES COMPILE_DEFINITIONS clone=__clone
                              SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# It links only with the preset `sanitize`.
add_executable(shunter-fuzz EXCLUDE_FROM_ALL fuzz/main.cc)
target_link_libraries(shunter-fuzz PRIVATE fuzz)
target_link_options(shunter-fuzz PRIVATE -fsanitize=fuzzer)

shunter_static_program(shunter-supervisor executor/supervisor_main.cc executor_engine)
shunter_static_program(shunter-reducer reduce/reducer_main.cc reduce)

add_executable(shunter-echo EXCLUDE_FROM_ALL reduce/echo_main.cc)
target_compile_options(shunter-echo PRIVATE ${SHUNTER_WARNINGS})
target_link_libraries(shunter-echo PRIVATE reduce)

# The C library and the NCCL plugin are one file. It needs only glibc and shows only its own names,
# so that it suits any Python and any PyTorch. Python cannot load a sanitized one, so such a build
# carries the ordinary build's.
set(library "${PROJECT_SOURCE_DIR}/python/shunter/libshunter-reduce.so")
if(NOT SHUNTER_SANITIZE)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/reduce/library/exports.map")
  add_library(shunter-reduce SHARED $<TARGET_OBJECTS:reduce_library>)
  # By file, to leave out Abseil, whose archives cannot go into a shared library.
  target_link_libraries(shunter-reduce PRIVATE $<TARGET_FILE:reduce_client> $<TARGET_FILE:reduce>
                        $<TARGET_FILE:base> deps::crypto_archive)
  add_dependencies(shunter-reduce reduce_client)
  # NCCL unloads its plugins, and this one may still have threads.
  target_link_options(shunter-reduce PRIVATE "-Wl,--version-script=${exports}" -Wl,-z,nodelete
                      -static-libstdc++ -static-libgcc -Wl,-z,defs -s)
  set_target_properties(shunter-reduce PROPERTIES
                        LINK_DEPENDS "${exports}" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  add_custom_command(OUTPUT "${library}" DEPENDS shunter-reduce VERBATIM
                     COMMAND install $<TARGET_FILE:shunter-reduce> "${library}")
endif()

shunter_embed(embedded_supervisor "${PROJECT_BINARY_DIR}/shunter-supervisor" shunter-supervisor)
shunter_embed(embedded_reducer "${PROJECT_BINARY_DIR}/shunter-reducer" shunter-reducer)
shunter_embed(embedded_library "${library}")
shunter_embed(embedded_header "${CMAKE_CURRENT_SOURCE_DIR}/reduce/library/shunter_reduce.h")
set(embedded embedded_supervisor embedded_reducer embedded_library embedded_header)
target_link_libraries(unit_tests PRIVATE ${embedded})
target_link_libraries(shunter-fuzz PRIVATE ${embedded})

add_executable(shunter cli/main.cc)
target_compile_options(shunter PRIVATE ${SHUNTER_WARNINGS} ${SHUNTER_API_OPTIONS})
target_precompile_headers(shunter REUSE_FROM precompiled_api)
target_link_libraries(shunter PRIVATE cli ${embedded})
