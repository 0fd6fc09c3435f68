# Fetches Google's .proto files and sets GOOGLE_PROTOS to their root. They are never committed.

set(package_name google-proto-files)
set(package_version 6.0.1)
set(package_sha256 711763f77ea15bbc7436aac53db013b421d2c7b86ae27f4013723970ce54a96e)

set(folder "${PROJECT_BINARY_DIR}/${package_name}-${package_version}")
set(GOOGLE_PROTOS "${folder}/package")

if(NOT EXISTS "${folder}/complete")
  find_program(NPM npm REQUIRED)
  file(REMOVE_RECURSE "${folder}")
  file(MAKE_DIRECTORY "${folder}")
  execute_process(
    COMMAND "${NPM}" pack --silent "${package_name}@${package_version}"
    WORKING_DIRECTORY "${folder}" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  set(archive "${folder}/${package_name}-${package_version}.tgz")
  file(SHA256 "${archive}" actual)
  if(NOT actual STREQUAL package_sha256)
    message(FATAL_ERROR "${archive} has SHA-256 ${actual}; expected ${package_sha256}.")
  endif()
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${folder}")
  file(TOUCH "${folder}/complete")
endif()

# Sets `result` to the given files and all that they import, less protobuf's own.
function(google_proto_closure result)
  set(pending ${ARGN})
  set(found "")
  while(pending)
    list(POP_FRONT pending file)
    if(file IN_LIST found OR file MATCHES "^google/protobuf/")
      continue()
    endif()
    list(APPEND found "${file}")
    file(STRINGS "${GOOGLE_PROTOS}/${file}" imports REGEX "^import ")
    list(TRANSFORM imports REPLACE "^import [a-z ]*\"([^\"]+)\".*" "\\1")
    list(APPEND pending ${imports})
  endwhile()
  list(SORT found)
  set(${result} "${found}" PARENT_SCOPE)
endfunction()
