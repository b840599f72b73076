// Reports as text. Control characters in the user's names never reach a terminal.
#ifndef RP_CORE_PRINT_H
#define RP_CORE_PRINT_H

#include "core/report.h"

// "file:line:column", with the parts that are known.
void rp_print_place(rp_text *text, rp_place place);
// The two below give what follows "place: severity: ", with no newline at the end.
void rp_print_finding(rp_text *text, const rp_kernel_report *kernel, const rp_finding *finding,
                      bool colour);
void rp_print_edit(rp_text *text, const rp_kernel_report *kernel, const rp_edit *edit);
// Every finding and note, as a compiler prints them.
void rp_print_report(rp_text *text, const rp_report *report, bool colour);
// Roles, ceiling and pool, in the stable form of print<regpool>.
void rp_print_analysis(rp_text *text, const rp_kernel_report *kernel);

#endif
