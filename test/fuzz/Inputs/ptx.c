// The PTX reader, and all that lies behind it: the analyses, the repairs and the writer.
#include "fuzz.h"

#include "regpool/regpool.h"

static void fuzz(rp_arena *arena, char *bytes, size_t size) {
  (void)arena;
  static const char *const options[] = {"", "rebalance", "auto;force", "threads=128x3"};
  const char *chosen = options[size % RP_COUNT_OF(options)];
  regpool_report *report;
  int status = regpool_fix_ptx("input", bytes, size, chosen, REGPOOL_NO_PTXAS, &report);
  const char *failure = regpool_report_failure(report);
  require((status == REGPOOL_FAILED) == (failure != NULL), "a failure has a cause");
  require(!failure || strncmp(failure, "input:", strlen("input:")) == 0, "it names the file");
  require(!strchr(regpool_report_text(report, 0), '\x1b'), "the input cannot drive a terminal");
  char *json = regpool_report_json(report);
  require(json, "any report can be JSON");
  free(json);

  size_t repaired_size;
  const char *repaired = regpool_report_output(report, &repaired_size);
  if (repaired && (repaired_size != size || memcmp(repaired, bytes, size) != 0))
    require(regpool_check_ptx("repaired", repaired, repaired_size, chosen, REGPOOL_NO_PTXAS,
                              NULL) != REGPOOL_FAILED,
            "a repair can be read");
  regpool_report_free(report);
}
