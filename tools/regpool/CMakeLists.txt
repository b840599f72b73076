file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(regpool ${sources})
target_compile_definitions(regpool PRIVATE _GNU_SOURCE)
target_link_libraries(regpool PRIVATE regpool-static ${CMAKE_DL_LIBS})
