# cmake -DVERSION_FILE=<offblock-config-version.cmake> -P versions.cmake
# Checks which requests of find_package accept version 0.1.3.
cmake_minimum_required(VERSION 3.19)
set(VERSION 0.1.3)
set(SERIES 0.1)
set(package_directory "${CMAKE_CURRENT_BINARY_DIR}/version-test")
configure_file("${VERSION_FILE}" "${package_directory}/offblock-config-version.cmake" @ONLY)
file(WRITE "${package_directory}/offblock-config.cmake" "")

function(check_request request expected)
  separate_arguments(request)
  find_package(offblock ${request} QUIET CONFIG PATHS "${package_directory}" NO_DEFAULT_PATH)
  if(NOT offblock_FOUND EQUAL expected)
    message(SEND_ERROR "find_package(offblock ${request}): expected ${expected}, got ${offblock_FOUND}")
  endif()
endfunction()

foreach(request "" 0.1 0.1.2 "0.1.3 EXACT" 0.0...0.2 0.0...<0.2 0.0...0.1.3 0.1.3...1)
  check_request("${request}" 1)
endforeach()
foreach(request 0.0 0.1.4 0.2 "0.1 EXACT" 0.0...<0.1.3 0.1...0.1.2 0.1.4...0.2 0.2...1)
  check_request("${request}" 0)
endforeach()
