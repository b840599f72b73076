file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(regpool-core OBJECT ${sources})
