// Takes one input through reading, ptxas, the examination and writing. It only gathers evidence:
// every judgement is the core's.
#ifndef RP_API_DRIVER_H
#define RP_API_DRIVER_H

#include "api/backend.h"
#include "api/report.h"
#include "outcome/outcome.h"
#include "regpool/tune.h"

// Limits on the fields of regpool_tuning.
enum { RP_FEWEST_ROUNDS = 3, RP_MOST_RUNS = 1000 };

// Stands in for rp_assemble, for a host that has its own ptxas command line.
typedef const char *rp_assembler(void *context, rp_arena *arena, const rp_ptxas *ptxas,
                                 const rp_program *program, const rp_site_kernels *kernels,
                                 rp_assembly *assembly);

typedef struct {
  const char *file, *bytes;
  size_t size;
  rp_format_kind format;
  const rp_backend *backend; // the one that reads this format
  const char *ptxas;         // as in regpool_check_ptx
  bool repairs;              // else there are no edits, and no output
  rp_format_kind output_format;
  bool wants_cubin;       // assemble the output, which must then be PTX
  rp_evidence evidence;   // what the host knows already; the driver adds ptxas's outcomes
  rp_assembler *assemble; // may be null
  void *context;
  bool wants_needs;             // ask nvdisasm how many registers each role uses, also if healthy
  const regpool_tuning *tuning; // null unless the counts are to be searched for
} rp_job;

// Fills in the report and its output. Returns null, or a failure that names its file.
const char *rp_drive(regpool_report *report, const rp_options *options, const rp_job *job);

#endif
