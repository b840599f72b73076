# A script that fills TEMPLATE with the commands and options from `TOOL --help`, and writes OUTPUT.
cmake_minimum_required(VERSION 3.20)

execute_process(COMMAND ${TOOL} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\\" "\\e" help "${help}")
string(REPLACE "-" "\\-" help "${help}")

# An entry is indented, and two or more spaces part its name from its description.
function(take_entries result pattern)
  if(NOT help MATCHES "${pattern}")
    message(FATAL_ERROR "the output of ${TOOL} --help has changed its form")
  endif()
  set(text "${CMAKE_MATCH_1}")
  string(REGEX REPLACE "\n\n([^ \n][^\n]*):" "\n.SS \\1" text "${text}")
  string(REGEX REPLACE "\n  (([^ \n]+ )*[^ \n]+)  +" "\n.TP\n.B \\1\n\\\\&" text "${text}")
  string(REGEX REPLACE "\n  +" "\n.TP\n" text "${text}")
  string(REGEX REPLACE "\n\n+" "\n.PP\n" text "${text}")
  string(STRIP "${text}" text)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

take_entries(COMMANDS "\nusage:((\n  [^\n]+)+)")
take_entries(OPTIONS "(\n\noptions.*)\n\nexit status")
configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
file(TOUCH ${OUTPUT})
