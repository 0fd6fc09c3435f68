set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-ffunction-sections -fdata-sections "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
add_link_options(-Wl,--gc-sections -Wl,--as-needed)

# The fields that a designated initialiser leaves out take their defaults, which is the point of it.
set(SHUNTER_WARNINGS -Wall -Wextra -Wshadow=local -Werror -Wno-missing-field-initializers
    # g++ 12 reports these falsely inside std::string and std::optional.
    -Wno-restrict -Wno-stringop-overflow -Wno-stringop-overread -Wno-array-bounds
    -Wno-maybe-uninitialized)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # It builds only for the sanitizers. Warnings are left to g++ and clang-tidy, and names must be
  # mangled as in the libraries that g++ built.
  set(SHUNTER_WARNINGS -w)
  add_compile_options(-fclang-abi-compat=17 "SHELL:-Xclang -fno-pch-timestamp")
endif()

# For the layers that may go into the client library.
set(SHUNTER_SHAREABLE -fPIC -fno-semantic-interposition)

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  if(SHUNTER_CONDA_PREFIX)
    # ccache knows a compiler by its time, which conda sets at each install.
    set(compiler_check "CCACHE_COMPILERCHECK=%compiler% --version")
  endif()
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env ${compiler_check}
      "CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime"
      "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
endif()

if(SHUNTER_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS -fno-omit-frame-pointer")
  add_compile_options("-fsanitize=${SHUNTER_SANITIZE}" -fno-sanitize-recover=all)
  add_link_options("-fsanitize=${SHUNTER_SANITIZE}")
  if(SHUNTER_SANITIZE STREQUAL "thread")
    # With it, protobuf's headers add fields to maps that Debian's library does not have.
    add_compile_options(-U__SANITIZE_THREAD__)
  endif()
  # The layers with API types take the longest to compile, and the least time to test.
  set(SHUNTER_API_OPTIONS -O0)
endif()
