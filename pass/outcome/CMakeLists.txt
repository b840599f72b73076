find_path(LIBELF_INCLUDE_DIR gelf.h PATH_SUFFIXES libelf REQUIRED)
find_library(LIBELF_LIBRARY elf REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(regpool-outcome OBJECT ${sources})
target_compile_definitions(regpool-outcome PRIVATE _GNU_SOURCE)
target_include_directories(regpool-outcome SYSTEM PRIVATE ${LIBELF_INCLUDE_DIR})
target_link_libraries(regpool-outcome PUBLIC ${LIBELF_LIBRARY} Threads::Threads)
