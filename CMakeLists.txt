cmake_minimum_required(VERSION 3.25)
project(shunter LANGUAGES CXX)

set(SHUNTER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/GlibcFloor.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)
