# cmake -S . -B build -DCMAKE_PREFIX_PATH=<the folder that holds offblock's include and lib>
cmake_minimum_required(VERSION 3.16)
project(kiosk C)

find_package(offblock 0.1 REQUIRED)

add_executable(kiosk kiosk.c)
target_link_libraries(kiosk PRIVATE offblock::offblock)

add_executable(kiosk-static kiosk.c)
target_link_libraries(kiosk-static PRIVATE offblock::static)
