add_library(regpool-report OBJECT report.c)
target_compile_definitions(regpool-report PRIVATE RP_VERSION="${PROJECT_VERSION}")
