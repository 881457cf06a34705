# cmake -S . -B build -Doffblock_DIR=<offblock's lib/cmake/offblock> -DMODELS=<gate.obm's folder>
cmake_minimum_required(VERSION 3.16)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware C)

find_package(offblock 0.1 REQUIRED)

function(add_firmware name library)
  add_executable(${name} firmware.c)
  target_compile_options(${name} PRIVATE ${ARGN} -Os -ffreestanding -Wa,-I${MODELS})
  target_link_options(${name} PRIVATE ${ARGN} -nostdlib -T${CMAKE_CURRENT_SOURCE_DIR}/mps2.ld
    -Wl,--gc-sections,-z,noexecstack)
  target_link_libraries(${name} PRIVATE offblock::${library} gcc)
endfunction()

add_firmware(cortex-m4 thumbv7em-none-eabihf -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16)
add_firmware(cortex-m0 thumbv6m-none-eabi -mcpu=cortex-m0)
