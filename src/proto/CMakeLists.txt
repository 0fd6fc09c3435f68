# Generated code is a third of a build, and not ours to sanitize. So those builds take the ordinary
# build's.
if(SHUNTER_SANITIZE)
  set(ordinary "${PROJECT_SOURCE_DIR}/build")
  add_library(proto STATIC IMPORTED GLOBAL)
  set_target_properties(proto PROPERTIES IMPORTED_LOCATION "${ordinary}/src/proto/libproto.a")
  target_include_directories(proto INTERFACE "${ordinary}/generated")
  target_link_libraries(proto INTERFACE protobuf::libprotobuf)
  return()
endif()

include("${PROJECT_SOURCE_DIR}/cmake/GoogleProtos.cmake")

# Messages only: every service is answered through gRPC's generic service, so there are no stubs.
google_proto_closure(protos
  google/cloud/aiplatform/v1/endpoint_service.proto
  google/cloud/aiplatform/v1/job_service.proto
  google/cloud/aiplatform/v1/metadata_service.proto
  google/cloud/aiplatform/v1/model_service.proto
  google/cloud/aiplatform/v1/persistent_resource_service.proto
  google/cloud/aiplatform/v1/pipeline_service.proto
  google/cloud/aiplatform/v1/prediction_service.proto
  google/cloud/aiplatform/v1/schedule_service.proto
  google/cloud/aiplatform/v1/tensorboard_service.proto
  google/cloud/aiplatform/v1/vizier_service.proto
  google/cloud/resourcemanager/v3/projects.proto
  google/cloud/secretmanager/v1/service.proto
  google/iam/admin/v1/iam.proto
  google/logging/v2/logging.proto
  google/rpc/error_details.proto
  google/storage/control/v2/storage_control.proto)

set(generated "${PROJECT_BINARY_DIR}/generated")
set(draft "${PROJECT_BINARY_DIR}/generated-draft")
file(MAKE_DIRECTORY "${generated}" "${draft}")

# Appends the sources that protoc makes of the files, named from `root`, to `sources`. A
# source that comes out the same keeps its time, so a change to one message rebuilds only its users.
macro(generate root goal)
  set(inputs ${ARGN})
  list(TRANSFORM inputs PREPEND "${root}/")
  set(stems ${ARGN})
  list(TRANSFORM stems REPLACE "\\.proto$" ".pb.cc" OUTPUT_VARIABLE bodies)
  list(TRANSFORM stems REPLACE "\\.proto$" ".pb.h" OUTPUT_VARIABLE headers)
  set(names ${bodies} ${headers})
  list(TRANSFORM bodies PREPEND "${generated}/")
  list(TRANSFORM headers PREPEND "${generated}/")
  add_custom_command(
    OUTPUT ${bodies} ${headers}
    COMMAND protobuf::protoc "-I${root}" "-I${GOOGLE_PROTOS}" "-I${Protobuf_INCLUDE_DIR}"
            "--cpp_out=${goal}:${draft}" ${inputs}
    COMMAND sh -ec [[for name; do install -DCm644 "$0-draft/$name" "$0/$name"; done]]
            "${generated}" ${names}
    DEPENDS ${inputs}
    COMMENT "Generating messages"
    VERBATIM)
  list(APPEND sources ${bodies})
endmacro()

# Messages that are stored and read in bulk get code of their own for that. The rest use reflection,
# which is slower to run and much quicker to compile.
google_proto_closure(bulk_protos
  google/cloud/aiplatform/v1/artifact.proto
  google/cloud/aiplatform/v1/context.proto
  google/cloud/aiplatform/v1/event.proto
  google/cloud/aiplatform/v1/hyperparameter_tuning_job.proto
  google/cloud/aiplatform/v1/nas_job.proto
  google/cloud/aiplatform/v1/pipeline_job.proto
  google/cloud/aiplatform/v1/tensorboard_data.proto
  google/logging/v2/log_entry.proto)
# So do the types of options, which are parsed while reflection is being set up.
set(option_protos ${protos})
list(FILTER option_protos INCLUDE REGEX "^google/(api|longrunning)/")
list(APPEND bulk_protos ${option_protos})
list(REMOVE_DUPLICATES bulk_protos)
list(REMOVE_ITEM protos ${bulk_protos})
generate("${GOOGLE_PROTOS}" speed ${bulk_protos})
generate("${GOOGLE_PROTOS}" code_size ${protos})
generate("${PROJECT_SOURCE_DIR}/src" speed proto/event_file.proto proto/records.proto
         proto/tracking.proto)
generate("${PROJECT_SOURCE_DIR}/src" code_size proto/config.proto proto/ml_engine.proto
         proto/project_policy.proto proto/recipe.proto proto/tuning.proto)
generate("${PROJECT_SOURCE_DIR}/src" speed proto/pipeline_records.proto)
generate("${PROJECT_SOURCE_DIR}/src" code_size proto/models.proto proto/schedule_records.proto)

add_library(proto STATIC ${sources})
target_include_directories(proto SYSTEM PUBLIC "${generated}")
target_link_libraries(proto PUBLIC protobuf::libprotobuf)
# Every generated file has statics of these two names, so each is given a suffix of its own.
set_target_properties(proto PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 14 UNITY_BUILD_UNIQUE_ID UNIT_ID
  UNITY_BUILD_CODE_BEFORE_INCLUDE [[
#define PASTE(name, suffix) name##suffix
#define WITH_SUFFIX(name, suffix) PASTE(name, suffix)
#define schemas WITH_SUFFIX(schemas_, UNIT_ID)
#define file_default_instances WITH_SUFFIX(instances_, UNIT_ID)]])
# -O1 halves the longest part of a cold build.
target_compile_options(proto PRIVATE -O1 -w)
target_precompile_headers(proto PRIVATE
  <google/protobuf/descriptor.pb.h> <google/protobuf/generated_message_reflection.h>
  <google/protobuf/map_field_inl.h> <google/protobuf/map_entry.h>
  <google/protobuf/reflection_ops.h> <google/protobuf/wire_format.h>)
