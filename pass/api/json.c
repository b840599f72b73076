// Jansson's builders take a null for a failure and fail in turn, so only the outermost is tested.
#include "api/json.h"

#include "core/print.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { SCHEMA = 1 };

struct rp_json {
  json_t *kernels, *failures;
};

// JSON cannot hold bytes that are not UTF-8, so each becomes U+FFFD.
static json_t *string(const char *text) {
  static const char replacement[] = "\xef\xbf\xbd";
  if (!text)
    return json_null();
  char *valid = malloc(strlen(text) * strlen(replacement) + 1), *end = valid;
  if (!valid)
    return NULL;
  while (*text) {
    int size = rp_character_size(text);
    end = size ? mempcpy(end, text, (size_t)size) : stpcpy(end, replacement);
    text += size ? size : 1;
  }
  json_t *value = json_stringn(valid, (size_t)(end - valid));
  free(valid);
  return value;
}

static json_t *figure(int number) {
  return number > 0 ? json_integer(number) : json_null();
}

static void append(json_t **array, json_t *value) {
  if (json_array_append_new(*array, value) != 0) {
    json_decref(*array);
    *array = NULL;
  }
}

static void set(json_t **object, const char *key, json_t *value) {
  if (json_object_set_new(*object, key, value) != 0) {
    json_decref(*object);
    *object = NULL;
  }
}

static void add_built(json_t **object, const rp_kernel_report *kernel) {
  bool is_unknown = kernel->lacks_source && !kernel->requests.count;
  set(object, "lost", is_unknown ? json_null() : json_boolean(kernel->is_lost));
  if (kernel->member)
    set(object, "member", string(kernel->member));
  if (!kernel->is_built)
    return;
  json_t *requests = json_array();
  for (int i = 0; i < kernel->requests.count; i++)
    append(&requests,
           json_pack("{ss si}", "direction", kernel->requests.at[i].increases ? "inc" : "dec",
                     "count", kernel->requests.at[i].count));
  set(object, "requests", requests);
}

static json_t *describe_role(const rp_role *role) {
  json_t *warps = json_array(), *counts = json_array();
  for (int warp = 0; warp < RP_MAX_WARPS; warp++)
    if (role->warps >> warp & 1)
      append(&warps, json_integer(warp));
  for (int i = 0; i < role->counts.count; i++)
    append(&counts, figure(role->counts.at[i]));
  return json_pack("{so so}", "warps", warps, "requests", counts);
}

static json_t *describe_message(const regpool_message *message) {
  return json_pack("{ss ss so so so so}", "code", message->code, "severity",
                   rp_severity_name((rp_severity)message->severity), "message",
                   string(message->text), "file", string(message->file), "line",
                   figure(message->line), "column", figure(message->column));
}

// `*next` runs through the report's messages, which list each kernel's edits and then its findings.
static json_t *describe_kernel(const regpool_report *report, const rp_kernel_report *kernel,
                               int *next) {
  json_t *roles = json_array(), *findings = json_array(), *edits = json_array();
  for (int i = 0; i < kernel->roles.count; i++)
    append(&roles, describe_role(&kernel->roles.at[i]));
  for (int i = 0; i < kernel->edits.count; i++)
    append(&edits, describe_message(&report->messages.at[(*next)++]));
  for (int i = 0; i < kernel->findings.count; i++)
    append(&findings, describe_message(&report->messages.at[(*next)++]));
  json_t *ceiling =
      kernel->ceiling[1] ? json_pack("[ii]", kernel->ceiling[0], kernel->ceiling[1]) : json_null();
  json_t *object = json_pack(
      "{so so so si so so so so so sb so so so}", "file", string(report->report.file), "name",
      string(kernel->name), "target", string(kernel->target), "sites", kernel->site_count,
      "threads", figure(kernel->threads), "entry_registers", figure(kernel->entry), "ceiling",
      ceiling, "held", figure(kernel->held), "pool", figure(kernel->pool), "proven",
      kernel->is_proven, "roles", roles, "findings", findings, "edits", edits);
  add_built(&object, kernel);
  return object;
}

rp_json *rp_start_json(void) {
  rp_json *json = malloc(sizeof *json);
  if (json)
    *json = (rp_json){json_array(), json_array()};
  return json;
}

void rp_add_to_json(rp_json *json, const regpool_report *report) {
  if (!json)
    return;
  const char *failure = regpool_report_failure(report);
  if (failure)
    append(&json->failures,
           json_pack("{so so}", "file", string(report ? report->report.file : NULL), "message",
                     string(failure)));
  for (int k = 0, next = 0; !failure && k < report->report.kernels.count; k++)
    append(&json->kernels, describe_kernel(report, &report->report.kernels.at[k], &next));
}

char *rp_finish_json(rp_json *json) {
  if (!json)
    return NULL;
  json_t *root = json_pack("{si so so}", "schema", SCHEMA, "kernels", json->kernels, "failures",
                           json->failures);
  free(json);
  // Not json_dumps: a host may have given Jansson an allocator that free() does not match.
  size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII;
  size_t size = root ? json_dumpb(root, NULL, 0, flags) : 0;
  char *text = size ? calloc(size + 1, 1) : NULL;
  if (text && json_dumpb(root, text, size, flags) != size) {
    free(text);
    text = NULL;
  }
  json_decref(root);
  return text;
}

char *regpool_report_json(const regpool_report *report) {
  rp_json *json = rp_start_json();
  rp_add_to_json(json, report);
  return rp_finish_json(json);
}
