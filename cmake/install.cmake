install(TARGETS regpool regpool-ptxas DESTINATION bin COMPONENT tools)
install(TARGETS regpool-redirect DESTINATION lib COMPONENT tools)
install(TARGETS regpool-shared LIBRARY COMPONENT library NAMELINK_COMPONENT development)
install(DIRECTORY pass/include/regpool TYPE INCLUDE COMPONENT headers)
