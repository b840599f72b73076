#include "core/report.h"

bool rp_has_errors(const rp_report *report) {
  for (int k = 0; k < report->kernels.count; k++)
    for (int i = 0; i < report->kernels.at[k].findings.count; i++)
      if (report->kernels.at[k].findings.at[i].severity == RP_ERROR)
        return true;
  return false;
}

bool rp_has_edits(const rp_report *report) {
  for (int k = 0; k < report->kernels.count; k++)
    if (report->kernels.at[k].edits.count)
      return true;
  return false;
}
