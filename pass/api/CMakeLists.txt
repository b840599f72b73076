add_library(regpool-report OBJECT report.c)
target_compile_definitions(regpool-report PRIVATE RP_VERSION="${PROJECT_VERSION}")

find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/report\\.c$")
add_library(regpool-api OBJECT ${sources})
target_compile_definitions(regpool-api PRIVATE _GNU_SOURCE)
target_include_directories(regpool-api SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(regpool-api PUBLIC ${JANSSON_LIBRARY})

add_library(regpool-shared SHARED)
add_library(regpool-static STATIC)
foreach(library regpool-shared regpool-static)
  link_parts(${library} regpool-api regpool-report regpool-outcome regpool-ptx regpool-core)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME regpool LINKER_LANGUAGE C)
endforeach()
set_target_properties(regpool-shared PROPERTIES VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR})
