// Both libraries have the call, and the planner brings none of LLVM with it.
// RUN: %cc %s %internals -o %t && %t
// RUN: %cc %s -I%root/pass/include %build/lib/libregpool-llvm%llvm_major.a -o %t && %t
#include <regpool/plan.h>

#undef NDEBUG
#include <assert.h>
#include <limits.h>
#include <string.h>

static void plan_outlives_its_request(void) {
  char name[] = "producer", target[] = "sm_90a";
  regpool_role roles[] = {{name, 1, 40, 0}, {NULL, 2, 0, 0}};
  regpool_plan *plan;
  assert(regpool_make_plan(roles, 2, 0, target, &plan) == REGPOOL_OK);
  name[0] = target[0] = 'X';
  const regpool_plan_summary *summary = regpool_plan_get_summary(plan);
  assert(summary->threads == 384 && summary->ctas == 1 && summary->entry_registers == 168);
  assert(summary->gains && !strcmp(summary->target, "sm_90a") && !regpool_plan_failure(plan));
  const regpool_planned_role *math = regpool_plan_get_role(plan, 1);
  assert(!strcmp(math->name, "role1") && math->first_warpgroup == 1);
  assert(math->registers == 232 && math->increases && math->widest_wgmma == 256);
  assert(!strcmp(regpool_plan_get_role(plan, 0)->name, "producer"));
  assert(!regpool_plan_get_role(plan, 2));
  assert(strstr(regpool_plan_text(plan, "mlir"), "nvvm.setmaxregister increase 232"));
  assert(!regpool_plan_text(plan, "fortran") && !regpool_plan_text(plan, NULL));
  regpool_plan_free(plan);
}

static void misfit_has_only_a_reason(void) {
  regpool_plan *plan;
  assert(regpool_make_plan(&(regpool_role){"math", 3, 176, 0}, 1, 1, NULL, &plan) ==
         REGPOOL_ERRORS);
  assert(strstr(regpool_plan_failure(plan), "need 528"));
  assert(!regpool_plan_get_summary(plan) && !regpool_plan_get_role(plan, 0));
  assert(strstr(regpool_plan_text(plan, "json"), "\"fits\": false"));
  assert(!regpool_plan_text(plan, "cuda"));
  regpool_plan_free(plan);
}

static void bad_requests_are_refused(void) {
  const regpool_role good = {"math", 2, 0, 0};
  const regpool_role bad[] = {{"", 1, 0, 0},   {"a\nb", 1, 0, 0},    {"a", 0, 0, 0},
                              {"a", 1, -8, 0}, {"a", INT_MAX, 0, 0}, {"a", 1, 264, 0}};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
    assert(regpool_make_plan(&bad[i], 1, 1, NULL, NULL) == REGPOOL_FAILED);
  assert(regpool_make_plan(NULL, 1, 1, NULL, NULL) == REGPOOL_FAILED);
  assert(regpool_make_plan(&good, 0, 1, NULL, NULL) == REGPOOL_FAILED);
  assert(regpool_make_plan(&good, 1, -1, NULL, NULL) == REGPOOL_FAILED);
  assert(regpool_make_plan(&good, 1, 1, "hopper", NULL) == REGPOOL_FAILED);
  assert(regpool_make_plan(&good, 1, INT_MAX, NULL, NULL) == REGPOOL_ERRORS);
  assert(regpool_plan_failure(NULL) && !regpool_plan_text(NULL, "text"));
  regpool_plan_free(NULL);
}

int main(void) {
  plan_outlives_its_request();
  misfit_has_only_a_reason();
  bad_requests_are_refused();
}
