file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(regpool-ptx OBJECT ${sources})
