// One SARIF 2.1.0 log for the reports of any number of files.
#ifndef RP_API_SARIF_H
#define RP_API_SARIF_H

#include "api/report.h"

typedef struct rp_sarif rp_sarif;

// These three behave as those of api/json.h do.
rp_sarif *rp_start_sarif(void);
void rp_add_to_sarif(rp_sarif *sarif, const regpool_report *report);
char *rp_finish_sarif(rp_sarif *sarif);

#endif
