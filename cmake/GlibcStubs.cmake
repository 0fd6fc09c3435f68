# Script: writes to FOLDER stand-ins for the libraries of glibc FLOOR, to link against. They hold no
# code. A later glibc keeps every earlier version of each symbol, so the lists come from the
# machine's own. COMPILER and NM are the tools.

# Adds each symbol of `source` to the stub of the library that held it in FLOOR, at its last version
# by then.
macro(read_symbols source)
  execute_process(COMMAND "${COMPILER}" "-print-file-name=${source}" OUTPUT_VARIABLE path
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${NM}" --dynamic --defined-only "${path}" OUTPUT_VARIABLE listing
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[A-Za-z] [A-Za-z0-9_]+@+GLIBC_[0-9.]+" symbols "${listing}")
  set(names "")
  foreach(symbol IN LISTS symbols)
    string(REGEX MATCH "(.) ([^@]+)@+GLIBC_(.+)" _ "${symbol}")
    set(name ${CMAKE_MATCH_2})
    if(CMAKE_MATCH_3 VERSION_GREATER FLOOR)
      set(changed_${name} TRUE)
    elseif(CMAKE_MATCH_3 VERSION_GREATER "0${version_${name}}")
      set(version_${name} ${CMAKE_MATCH_3})
      set(kind_${name} ${CMAKE_MATCH_1})
      list(APPEND names ${name})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES names)

  foreach(name IN LISTS names)
    # A symbol got a new version when it moved into libc. One whose old home is not known here is
    # left out, so that the link fails, and not the load.
    if(NOT changed_${name} OR "${source}" STREQUAL "libm.so.6")
      set(library ${source})
    elseif(name MATCHES "^_*(pthread|sem)_")
      set(library libpthread.so.0)
    elseif(name MATCHES "^dl")
      set(library libdl.so.2)
    elseif(name MATCHES "^(shm|timer)_")
      set(library librt.so.1)
    else()
      continue()
    endif()
    set(type object)
    if(kind_${name} MATCHES "[TWi]")
      set(type function)
    endif()
    string(APPEND code_${library} ".globl ${name}\n.type ${name}, %${type}\n${name}: .byte 0\n")
    list(APPEND versions_${library} ${version_${name}})
    string(APPEND names_${library}_${version_${name}} "${name}; ")
    unset(version_${name})
  endforeach()
endmacro()

read_symbols(libc.so.6)
read_symbols(libm.so.6)

foreach(library libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0 librt.so.1)
  set(stub "${FOLDER}/${library}")
  file(WRITE "${stub}.s" "${code_${library}}")
  file(WRITE "${stub}.map" "")
  list(REMOVE_DUPLICATES versions_${library})
  foreach(version IN LISTS versions_${library})
    file(APPEND "${stub}.map" "GLIBC_${version} { ${names_${library}_${version}}};\n")
  endforeach()
  execute_process(COMMAND "${COMPILER}" -shared -nostdlib -o "${stub}" "${stub}.s"
                          "-Wl,-soname,${library},--version-script,${stub}.map,-z,noexecstack"
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
