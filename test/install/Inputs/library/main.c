// Repairs the PTX in its argument, and prints the notes.
#include <regpool/regpool.h>

#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
  regpool_report *report;
  const char *ptx = count > 1 ? words[1] : "";
  int status = regpool_fix_ptx("input", ptx, strlen(ptx), NULL, NULL, &report);
  fputs(regpool_report_text(report, 0), stdout);
  regpool_report_free(report);
  return status;
}
