# ./dev installs everything here, from Debian 12's packages or from conda-forge.
#
# Debian's gRPC, protobuf and Abseil are linked from their archives. As shared libraries they are
# some sixty files, and every command pays for loading those. conda-forge has no archives of them.

if(NOT SHUNTER_CONDA_PREFIX)
  set(Protobuf_USE_STATIC_LIBS ON)
endif()
find_package(Protobuf 3.21 REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(CURL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(GTest REQUIRED)
# Its headers are enough: src/reduce/kernels.cc chooses the instruction set itself.
find_path(HIGHWAY hwy/highway.h REQUIRED)
find_path(BOOST_URL boost/url/src.hpp REQUIRED)
find_path(UTFCPP utf8.h REQUIRED)
find_path(TOMLPLUSPLUS toml++/toml.h REQUIRED)

# Defines deps::NAME as the archives of the given libraries, in any order.
function(shunter_archives name)
  set(files "")
  foreach(library IN LISTS ARGN)
    find_library(ARCHIVE_${library} NAMES "lib${library}.a" REQUIRED)
    list(APPEND files "${ARCHIVE_${library}}")
  endforeach()
  list(JOIN files "," files)
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(deps::${name} INTERFACE "$<LINK_GROUP:RESCAN,${files}>" Threads::Threads)
endfunction()

# The same for shared libraries.
function(shunter_shared name)
  list(TRANSFORM ARGN PREPEND -l OUTPUT_VARIABLE flags)
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(deps::${name} INTERFACE ${flags})
endfunction()

find_library(ABSL_BASE NAMES libabsl_base.a REQUIRED)
cmake_path(GET ABSL_BASE PARENT_PATH absl_folder)
file(GLOB absl_libraries RELATIVE "${absl_folder}" "${absl_folder}/libabsl_*.a")
list(FILTER absl_libraries EXCLUDE REGEX "flags|test|mock|leak")
list(TRANSFORM absl_libraries REPLACE "^lib(.*)\\.a$" "\\1")

shunter_archives(archive archive)
shunter_archives(nettle nettle)
# For the static programs. The rest take the shared OpenSSL, with the system's updates.
shunter_archives(tls ssl crypto)
shunter_archives(zlib z)
shunter_archives(netlink nl-3)
find_path(LIBNL netlink/msg.h PATH_SUFFIXES libnl3 REQUIRED)
target_include_directories(deps::netlink INTERFACE "${LIBNL}")

if(SHUNTER_CONDA_PREFIX)
  # The program must share gRPC's copy of Abseil, while the static programs need the archives.
  shunter_archives(absl_archives ${absl_libraries})
  list(TRANSFORM absl_libraries PREPEND -l OUTPUT_VARIABLE shared_absl)
  add_library(deps::absl INTERFACE IMPORTED GLOBAL)
  target_link_libraries(deps::absl INTERFACE
    "$<IF:$<BOOL:$<TARGET_PROPERTY:SHUNTER_STATIC>>,deps::absl_archives,${shared_absl}>")
  shunter_shared(yaml yaml-cpp)
  shunter_shared(xml pugixml)
  shunter_shared(re2 re2)
  shunter_shared(grpc grpc++ grpc gpr)
  # glibc 2.28 has these apart from libc.
  target_link_libraries(deps::absl INTERFACE dl rt util)
else()
  shunter_archives(absl ${absl_libraries})
  shunter_archives(yaml yaml-cpp)
  shunter_archives(xml pugixml)
  shunter_archives(re2 re2)
  shunter_archives(grpc grpc++ grpc gpr upb cares address_sorting)
endif()
target_link_libraries(deps::grpc INTERFACE deps::re2 deps::absl OpenSSL::SSL ZLIB::ZLIB)

# Debian's archive of Boost.URL cannot go into a shared library, so it is compiled from its headers.
file(CONFIGURE OUTPUT boost_url.cc CONTENT "#include <boost/url/src.hpp>\n")
add_library(boost_url STATIC "${PROJECT_BINARY_DIR}/boost_url.cc")
target_compile_options(boost_url PRIVATE -fPIC -O1)

find_library(ISAL NAMES isal REQUIRED)
find_library(FUSE NAMES fuse3 REQUIRED)
