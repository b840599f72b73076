file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(regpool-ptx OBJECT ${sources})

if(REGPOOL_TESTS)
  add_executable(ptx-probe ${PROJECT_SOURCE_DIR}/test/ptx/Inputs/probe.c)
  target_link_libraries(ptx-probe PRIVATE regpool-ptx regpool-core)
  set_target_properties(ptx-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/ptx)
endif()
