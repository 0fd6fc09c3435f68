# For the libraries that go into users' images, whose glibc may be as old as RHEL 8's.
set(SHUNTER_GLIBC_FLOOR 2.28)

# conda-forge's compiler gives every library the path to its own, which no image should search.
function(shunter_no_rpath target)
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
  if(SHUNTER_CONDA_PREFIX)
    find_program(PATCHELF patchelf REQUIRED)
    # Removing alone would leave its text in the file.
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
                       COMMAND "${PATCHELF}" --set-rpath - $<TARGET_FILE:${target}>
                       COMMAND "${PATCHELF}" --remove-rpath $<TARGET_FILE:${target}>)
  endif()
endfunction()

# Links a shared library so that it needs only that glibc. A call of a later function is then an
# undefined symbol: use syscall(), or add the function to src/base/glibc/later_functions.cc.
function(shunter_link_for_old_glibc target)
  shunter_no_rpath(${target})
  target_link_options(${target} PRIVATE -Wl,-z,defs)
  if(SHUNTER_CONDA_PREFIX)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
    target_link_libraries(${target} PRIVATE dl rt)
    return()
  endif()

  set(folder "${PROJECT_BINARY_DIR}/glibc-stubs")
  set(script "${PROJECT_SOURCE_DIR}/cmake/GlibcStubs.cmake")
  set(stubs libm.so.6 libdl.so.2 librt.so.1 libpthread.so.0 libc.so.6)
  list(TRANSFORM stubs PREPEND -l: OUTPUT_VARIABLE stub_flags)
  list(TRANSFORM stubs PREPEND "${folder}/")
  add_custom_command(
    OUTPUT ${stubs}
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${folder}" "-DFLOOR=${SHUNTER_GLIBC_FLOOR}"
            "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DNM=${CMAKE_NM}" -P "${script}"
    DEPENDS "${script}"
    VERBATIM)
  add_custom_target(glibc_stubs DEPENDS ${stubs})
  add_dependencies(${target} glibc_stubs)
  # The loader has __tls_get_addr().
  find_library(LIBC libc.so.6 REQUIRED)
  cmake_path(REPLACE_FILENAME LIBC "ld-linux*.so.?" OUTPUT_VARIABLE loader)
  file(GLOB loader "${loader}")

  target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src/base/glibc/later_functions.cc")
  target_compile_options(${target} PRIVATE ${SHUNTER_WARNINGS})
  target_link_options(${target} PRIVATE -nodefaultlibs)
  target_link_directories(${target} PRIVATE "${folder}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${stubs})
  target_link_libraries(${target} PRIVATE -l:libstdc++.a gcc gcc_eh c_nonshared ${stub_flags}
                        ${loader})
endfunction()
