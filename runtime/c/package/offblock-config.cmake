# Defines offblock::offblock, the shared library, and offblock::static. For firmware there is a
# static library for each Rust target in lib, such as offblock::thumbv7em-none-eabihf.
if(TARGET offblock::static)
  return()
endif()
get_filename_component(_offblock "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_offblock_library name kind file)
  add_library(offblock::${name} ${kind} IMPORTED)
  set_target_properties(offblock::${name} PROPERTIES IMPORTED_LOCATION "${_offblock}/lib/${file}"
    INTERFACE_INCLUDE_DIRECTORIES "${_offblock}/include" ${ARGN})
endfunction()

if(NOT CMAKE_SYSTEM_NAME STREQUAL Generic)
  _offblock_library(offblock SHARED liboffblock.so.@SERIES@ IMPORTED_SONAME liboffblock.so.@SERIES@)
endif()
_offblock_library(static STATIC liboffblock.a)
target_link_libraries(offblock::static INTERFACE pthread dl m)
foreach(_offblock_chip @CHIPS@)
  _offblock_library(${_offblock_chip} STATIC ${_offblock_chip}/liboffblock.a
    INTERFACE_LINK_OPTIONS "${_offblock}/lib/offblock-freestanding.ld")
endforeach()
unset(_offblock)
