add_subdirectory(proto)

set(plain_headers
  <algorithm> <array> <filesystem> <functional> <map> <memory> <mutex> <optional> <span> <string>
  <thread> <vector> <absl/status/statusor.h> <fmt/core.h> <nlohmann/json.hpp>)
shunter_precompiled(plain ${plain_headers})
shunter_precompiled(api ${plain_headers} <google/cloud/aiplatform/v1/custom_job.pb.h>)
shunter_precompiled(tests ${plain_headers} <google/cloud/aiplatform/v1/custom_job.pb.h>
                    <gmock/gmock.h> <gtest/gtest.h>)
target_link_libraries(precompiled_plain PRIVATE Threads::Threads)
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

# The rows are those of docs/architecture.md; tests/test_layers.py holds includes to them.
shunter_layer(base LINKS deps::absl)

shunter_layer(resource API LINKS base)
shunter_layer(http LINKS base OpenSSL::SSL CURL::libcurl)
shunter_layer(scheduler LINKS base)
shunter_layer(supervisor LINKS base)

shunter_layer(store API LINKS resource SQLite::SQLite3)
shunter_layer(rpc API LINKS resource http deps::grpc)
shunter_layer(executor LINKS supervisor)
shunter_layer(executor/process LINKS executor)
shunter_layer(spec API LINKS resource deps::yaml)
shunter_layer(proxy LINKS http)

shunter_layer(operations API LINKS rpc store)
shunter_layer(projects API LINKS rpc store)
shunter_layer(logs API LINKS rpc supervisor)
shunter_layer(objects API LINKS rpc store "${ISAL}")
shunter_layer(client API LINKS http spec)

shunter_layer(jobs API LINKS executor logs objects operations projects proxy scheduler spec)

shunter_layer(server API LINKS client executor_process jobs)
shunter_layer(cli API LINKS server CLI11::CLI11)

# Static, so that it starts in well under a millisecond and needs nothing of the image it runs in.
# Sanitizers cannot be linked statically.
add_executable(shunter-supervisor executor/process/supervisor_main.cc)
target_compile_options(shunter-supervisor PRIVATE ${SHUNTER_WARNINGS})
target_link_libraries(shunter-supervisor PRIVATE executor_process deps::crypto_archive)
if(NOT SHUNTER_SANITIZE)
  target_link_options(shunter-supervisor PRIVATE -static -s)
endif()
shunter_embed(embedded_supervisor "${PROJECT_BINARY_DIR}/shunter-supervisor" shunter-supervisor)
target_link_libraries(unit_tests PRIVATE embedded_supervisor)

add_executable(shunter cli/main.cc)
target_compile_options(shunter PRIVATE ${SHUNTER_WARNINGS})
target_precompile_headers(shunter REUSE_FROM precompiled_api)
target_link_libraries(shunter PRIVATE cli embedded_supervisor)
