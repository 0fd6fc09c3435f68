# Toolchain file: the compiler and libraries that ./dev installs from conda-forge, and nothing of the
# machine's own. What it builds needs only glibc 2.28.

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH checkout)
set(SHUNTER_CONDA_PREFIX "${checkout}/build/conda-forge")
set(triple x86_64-conda-linux-gnu)
# Before glibc 2.34, a static program loads the machine's own libraries to look up a host's name.
set(SHUNTER_STATIC_SYSROOT "${checkout}/build/conda-forge-static/${triple}/sysroot")

set(CMAKE_CXX_COMPILER "${SHUNTER_CONDA_PREFIX}/bin/${triple}-g++")
# The headers of Linux that come with glibc 2.28 are too old to have pidfd_open().
set(kernel_headers "${checkout}/build/conda-forge-static/kernel-headers")
file(MAKE_DIRECTORY "${kernel_headers}")
foreach(folder asm asm-generic linux)
  file(CREATE_LINK "../${triple}/sysroot/usr/include/${folder}" "${kernel_headers}/${folder}" SYMBOLIC)
endforeach()
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${SHUNTER_CONDA_PREFIX}/include" "${kernel_headers}")
set(CMAKE_PROGRAM_PATH "${SHUNTER_CONDA_PREFIX}/bin")
set(CMAKE_FIND_ROOT_PATH "${SHUNTER_CONDA_PREFIX}")
set(CMAKE_PREFIX_PATH "${SHUNTER_CONDA_PREFIX}")
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

# The compiler gives each program the path to the libraries. As an RPATH, that comes before the
# LD_LIBRARY_PATH of a user's own conda environment.
set(CMAKE_SKIP_BUILD_RPATH ON)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-pthread -Wl,--disable-new-dtags")
set(CMAKE_SHARED_LINKER_FLAGS_INIT -pthread)
