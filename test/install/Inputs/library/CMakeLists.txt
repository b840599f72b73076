cmake_minimum_required(VERSION 3.20)
project(library LANGUAGES C)
find_package(regpool REQUIRED COMPONENTS ${COMPONENTS})
find_package(regpool REQUIRED)

foreach(kind regpool static)
  add_executable(with-${kind} main.c)
  target_link_libraries(with-${kind} PRIVATE regpool::${kind})
endforeach()

list(TRANSFORM COMPONENTS REPLACE .+ "$<TARGET_FILE:regpool::\\0>" OUTPUT_VARIABLE files)
file(GENERATE OUTPUT files CONTENT "${files}")
