add_executable(regpool arguments.c backends.c examine.c explain.c files.c main.c terminal.c)
target_compile_definitions(regpool PRIVATE _GNU_SOURCE)
target_link_libraries(regpool PRIVATE regpool-static ${CMAKE_DL_LIBS})
