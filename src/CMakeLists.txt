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
target_link_libraries(reduce_tests PRIVATE GTest::gmock_main)
target_compile_options(reduce_tests PRIVATE ${SHUNTER_WARNINGS} -O1)

# The order is that of docs/architecture.md; tests/test_layers.py holds includes to it.
shunter_layer(base LINKS boost_url deps::absl deps::nettle)
shunter_layer(net LINKS base)
shunter_layer(net/http LINKS net OpenSSL::SSL CURL::libcurl ZLIB::ZLIB)

shunter_layer(reduce TESTS reduce_tests LINKS net)
shunter_layer(reduce/client TESTS reduce_tests LINKS reduce)
shunter_layer(reduce/library TESTS reduce_tests LINKS reduce_client)
# Ranks must compute the same plan on any processor.
target_compile_options(reduce_client PRIVATE -ffp-contract=off)

shunter_layer(search LINKS base Eigen3::Eigen)

shunter_layer(api/resource API LINKS base "${ISAL}")
shunter_layer(api/store API LINKS api_resource SQLite::SQLite3)
shunter_layer(api/rpc API LINKS api_resource net_http deps::grpc ZLIB::ZLIB)
shunter_embed(embedded_ranks_script "${CMAKE_CURRENT_SOURCE_DIR}/api/spec/embedded/shunter_ranks.py")
shunter_layer(api/spec API LINKS api_resource net search deps::re2 deps::yaml Iconv::Iconv
                                 embedded_ranks_script)
shunter_layer(api/schedule LINKS base)
shunter_layer(api/pipeline API LINKS api_spec)
shunter_layer(api/operations API LINKS api_rpc api_spec api_store)
shunter_embed(embedded_python_hook "${CMAKE_CURRENT_SOURCE_DIR}/api/auth/embedded/sitecustomize.py")
shunter_layer(api/auth LINKS net_http SQLite::SQLite3 embedded_python_hook)

shunter_embed(embedded_inspector "${CMAKE_CURRENT_SOURCE_DIR}/node/python/inspect_packages.py")
set(version_lister "${CMAKE_CURRENT_SOURCE_DIR}/node/python/shunter_versions.py")
shunter_embed(embedded_version_lister "${version_lister}")
# It names no versions of symbols, so that it loads with musl and with any glibc. Before 2.34, glibc
# has dlsym() in libdl.
add_library(shunter-trust SHARED node/trust/library_main.cc)
target_compile_options(shunter-trust PRIVATE ${SHUNTER_WARNINGS} -O2 -fno-exceptions
                       -fno-sanitize=all -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(shunter-trust PRIVATE -nostdlib -fno-sanitize=all -s
                    -Wl,--no-as-needed,-l:libdl.so.2,--as-needed)
set_target_properties(shunter-trust PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
shunter_no_rpath(shunter-trust)
shunter_embed(embedded_trust_library "${PROJECT_BINARY_DIR}/libshunter-trust.so" shunter-trust)
shunter_layer(node NESTED LINKS net deps::netlink deps::zlib embedded_inspector embedded_trust_library
                                embedded_version_lister)

foreach(program ray_node ray_driver)
  shunter_embed(embedded_${program} "${CMAKE_CURRENT_SOURCE_DIR}/executor/ray/embedded/${program}.py")
endforeach()
shunter_layer(executor NESTED LINKS api_auth embedded_ray_driver embedded_ray_node node net_http)

shunter_layer(services/scheduler LINKS base)
shunter_layer(services/projects API LINKS api_rpc api_store deps::re2)
shunter_layer(services/logs API LINKS api_rpc node deps::re2)
shunter_layer(services/storage API NESTED LINKS api_auth api_rpc api_spec api_store deps::xml)
shunter_layer(services/jobs API LINKS api_auth api_operations executor services_logs
                                      services_projects services_scheduler services_storage)
shunter_layer(services/machines API LINKS api_rpc api_spec executor)
shunter_layer(services/studies API LINKS api_operations services_projects)
shunter_layer(services/tracking/events API LINKS api_resource)
shunter_layer(services/tracking/metadata API LINKS api_operations services_projects)
shunter_layer(services/tracking/tensorboard API LINKS api_operations services_projects
                                                      services_storage services_tracking_events)
shunter_layer(services/tracking/experiments API LINKS services_jobs services_tracking_metadata
                                                      services_tracking_tensorboard)
shunter_layer(services/tuning API LINKS services_jobs services_studies services_tracking_events)
shunter_embed(embedded_prebuilt_server
              "${CMAKE_CURRENT_SOURCE_DIR}/services/models/embedded/prebuilt_server.py")
shunter_layer(services/models API LINKS services_jobs embedded_prebuilt_server)
shunter_layer(services/models/batch API LINKS services_models services_tuning)
shunter_layer(services/models/endpoints API LINKS services_models)
shunter_layer(services/training API LINKS services_models services_tuning)
shunter_layer(services/tasks API LINKS api_pipeline services_models_batch
                                       services_models_endpoints)
shunter_layer(services/pipelines API LINKS services_tasks services_tracking_metadata)
shunter_layer(services/schedules API LINKS api_schedule services_pipelines)
shunter_layer(services/legacy API LINKS services_tuning)
include("${PROJECT_SOURCE_DIR}/cmake/Web.cmake")
shunter_layer(services/console API LINKS services_tracking_experiments services_tuning deps::archive
                                         embedded_web)

shunter_layer(client API LINKS api_auth api_pipeline net_http)
file(GLOB launcher_files CONFIGURE_DEPENDS client/launcher/embedded/*.py
                                           client/launcher/embedded/*.yaml)
shunter_embed_texts(embedded_launcher_files ${launcher_files} "${version_lister}")
shunter_layer(client/launcher API LINKS client node deps::archive deps::grpc ZLIB::ZLIB
              embedded_launcher_files)
shunter_layer(client/mount API LINKS client "${FUSE}")

shunter_layer(server/frontend LINKS api_auth)
shunter_layer(server API LINKS client server_frontend services_console services_legacy
                               services_machines services_models_batch services_models_endpoints
                               services_schedules services_training)

shunter_layer(cli API NESTED LINKS client_launcher client_mount reduce server CLI11::CLI11)

shunter_layer(../tests/fuzz API LINKS api_schedule client_launcher reduce_client
                                      services_tracking_experiments services_tuning)
target_include_directories(tests_fuzz PUBLIC "${PROJECT_SOURCE_DIR}/tests")

# TSan takes every clone() for a fork(). It does not intercept glibc's other name for it.
if(SHUNTER_SANITIZE STREQUAL "thread")
  set_source_files_properties(base/process.cc PROPERTIES COMPILE_DEFINITIONS clone=__clone
                              SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# It links only with the preset `sanitize`.
add_executable(shunter-fuzz EXCLUDE_FROM_ALL ../tests/fuzz/main.cc)
target_link_libraries(shunter-fuzz PRIVATE tests_fuzz)
target_link_options(shunter-fuzz PRIVATE -fsanitize=fuzzer)

shunter_static_program(shunter-supervisor node/supervisor_main.cc node deps::tls)
shunter_static_program(shunter-bootstrap node/remote/bootstrap_main.cc deps::nettle)
target_include_directories(shunter-bootstrap PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
if(NOT SHUNTER_SANITIZE)
  add_custom_command(TARGET shunter-bootstrap POST_BUILD VERBATIM COMMAND sh -c
    [[test "$(wc -c <"$0")" -lt 1048576 || ! echo "$0 does not fit a ConfigMap's 1 MiB."]]
    $<TARGET_FILE:shunter-bootstrap>)
endif()
shunter_static_program(shunter-reducer reduce/reducer_main.cc reduce)

add_executable(shunter-queue-week EXCLUDE_FROM_ALL ../bench/queue_week.cc)
target_compile_options(shunter-queue-week PRIVATE ${SHUNTER_WARNINGS})
target_link_libraries(shunter-queue-week PRIVATE services_scheduler)

add_executable(shunter-echo EXCLUDE_FROM_ALL reduce/echo_main.cc)
target_compile_options(shunter-echo PRIVATE ${SHUNTER_WARNINGS})
target_link_libraries(shunter-echo PRIVATE reduce)

# The C library and the NCCL plugin are one file. It needs only glibc 2.28 and shows only its own
# names, so that it suits any Python and any PyTorch. Python cannot load a sanitized one, so such a
# build carries the ordinary build's.
set(library "${PROJECT_SOURCE_DIR}/python/shunter/libshunter-reduce.so")
if(SHUNTER_SANITIZE)
  shunter_embed(embedded_library "${library}")
else()
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/reduce/library/exports.map")
  add_library(shunter-reduce SHARED $<TARGET_OBJECTS:reduce_library>)
  # By file, to leave out Abseil, whose archives cannot go into a shared library.
  target_link_libraries(shunter-reduce PRIVATE $<TARGET_FILE:reduce_client> $<TARGET_FILE:reduce>
                        $<TARGET_FILE:net> $<TARGET_FILE:base> boost_url deps::nettle)
  add_dependencies(shunter-reduce reduce_client)
  # NCCL unloads its plugins, and this one may still have threads.
  target_link_options(shunter-reduce PRIVATE "-Wl,--version-script=${exports}" -Wl,-z,nodelete -s)
  shunter_link_for_old_glibc(shunter-reduce)
  set_target_properties(shunter-reduce PROPERTIES
                        LINK_DEPENDS "${exports}" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  add_custom_command(OUTPUT "${library}" DEPENDS shunter-reduce VERBATIM
                     COMMAND install $<TARGET_FILE:shunter-reduce> "${library}")
  shunter_embed(embedded_library "${PROJECT_BINARY_DIR}/libshunter-reduce.so" shunter-reduce
                "${library}")
endif()

shunter_embed(embedded_supervisor "${PROJECT_BINARY_DIR}/shunter-supervisor" shunter-supervisor)
shunter_embed(embedded_bootstrap "${PROJECT_BINARY_DIR}/shunter-bootstrap" shunter-bootstrap)
shunter_embed(embedded_reducer "${PROJECT_BINARY_DIR}/shunter-reducer" shunter-reducer)
shunter_embed(embedded_header "${CMAKE_CURRENT_SOURCE_DIR}/reduce/library/shunter_reduce.h")
set(embedded embedded_supervisor embedded_bootstrap embedded_reducer embedded_library embedded_header)
target_link_libraries(unit_tests PRIVATE ${embedded})
target_link_libraries(shunter-fuzz PRIVATE ${embedded})

add_executable(shunter cli/main.cc)
target_compile_options(shunter PRIVATE ${SHUNTER_WARNINGS} ${SHUNTER_API_OPTIONS})
target_precompile_headers(shunter REUSE_FROM precompiled_api)
target_link_libraries(shunter PRIVATE cli ${embedded})
