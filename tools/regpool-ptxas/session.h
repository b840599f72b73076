// What `regpool wrap` shares with the processes under it: two variables, and a private directory.
#ifndef REGPOOL_PTXAS_SESSION_H
#define REGPOOL_PTXAS_SESSION_H

#define SESSION_VARIABLE "REGPOOL_WRAP" // names the directory
#define SESSION_OPTIONS "REGPOOL_WRAP_OPTIONS"

// Links to the wrapper, and to the standard error of `regpool wrap`.
#define SESSION_WRAPPER "regpool-ptxas"
#define SESSION_TERMINAL "terminal"
// Wrappers append their messages to whichever of these two exists.
#define SESSION_MESSAGES(colour) ((colour) ? "messages-in-colour" : "messages")
// They append a byte here for each run, edit and finding.
#define SESSION_TALLY "tally"
#define SESSION_RUN 'r'
#define SESSION_EDIT '+'
#define SESSION_MARK(severity) ("nwe"[severity])

#endif
