# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(syrisc_examples LANGUAGES C)

find_package(syrisc REQUIRED)
foreach(name frames own_body propagate)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE syrisc::syrisc m)
endforeach()
