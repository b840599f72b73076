#include "outcome/run.h"

#include "outcome/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_RESULT = 1 << 30, LONGEST_PAUSE_MS = 50, DISK_BLOCK = 4096 };

typedef struct {
  rp_arena *arena;
  const rp_ptxas *ptxas;
  const rp_words *words;
  rp_ptxas_run *run;
  rp_signals signals;
  char *directory; // the three below are what must be cleaned up
  pid_t child;
  int descriptor;
} session;

static void end_child(session *s) {
  // The whole group, since ptxas may be a script that starts the real one.
  kill(-s->child, SIGKILL);
  while (waitpid(s->child, NULL, 0) < 0 && errno == EINTR)
    continue;
  s->child = 0;
}

static void close_descriptor(session *s) {
  if (s->descriptor >= 0)
    close(s->descriptor);
  s->descriptor = -1;
}

static void clean_up(void *context) {
  session *s = context;
  if (s->child)
    end_child(s);
  close_descriptor(s);
  if (s->directory)
    rp_remove_directory(s->directory);
  rp_release_signals(&s->signals);
}

static int append_to_file(const char *path, const char *bytes, size_t size) {
  int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (descriptor < 0)
    return errno;
  int error = rp_write_all(descriptor, bytes, size);
  return close(descriptor) != 0 && !error ? errno : error;
}

// A missing file reads as empty.
static int read_file(session *s, const char *path, rp_text *text) {
  s->descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (s->descriptor < 0)
    return errno == ENOENT ? 0 : errno;
  int error = rp_read_all(s->descriptor, LARGEST_RESULT, text);
  close_descriptor(s);
  return error;
}

static int spawn(session *s, const char *const arguments[], const char *log, const char *printed) {
  char **environment = rp_ptxas_environment(s->arena, s->ptxas);
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  int error = posix_spawn_file_actions_init(&files);
  if (error)
    return error;
  if (!(error = posix_spawnattr_init(&attributes))) {
    pid_t child;
    if (!(error = posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0)) &&
        !(error = posix_spawn_file_actions_addopen(&files, 1, printed, O_WRONLY | O_CREAT, 0600)) &&
        !(error = posix_spawn_file_actions_addopen(&files, 2, log, O_WRONLY | O_CREAT, 0600)) &&
        !(error = posix_spawnattr_setsigmask(&attributes, &none)) &&
        !(error = posix_spawnattr_setflags(&attributes,
                                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP)) &&
        !(error = posix_spawn(&child, arguments[0], &files, &attributes, (char *const *)arguments,
                              environment)))
      s->child = child;
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_destroy(&files);
  return error;
}

// Waiting for SIGCHLD would take it from the host. A pidfd wakes us as soon; without one, each
// pause is about a hundredth of the time so far, which is all that polling adds to the run.
static void pause_for_child(const session *s, double elapsed) {
  if (s->descriptor >= 0) {
    poll(&(struct pollfd){.fd = s->descriptor, .events = POLLIN}, 1, LONGEST_PAUSE_MS);
    return;
  }
  double pause = elapsed > 5 ? LONGEST_PAUSE_MS / 1e3 : 0.0002 + elapsed / 100;
  nanosleep(&(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
}

static void await_child(session *s) {
#ifdef SYS_pidfd_open
  s->descriptor = (int)syscall(SYS_pidfd_open, s->child, 0);
#endif
  for (double start = rp_seconds_now(); !rp_is_interrupted(&s->signals);) {
    int status = 0; // stays so in a host that reaps every child; the cubin then tells
    pid_t ended = waitpid(s->child, &status, WNOHANG);
    if (ended > 0 || (ended < 0 && errno != EINTR)) {
      s->child = 0;
      s->run->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
      s->run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      return;
    }
    double elapsed = rp_seconds_now() - start;
    if (s->ptxas->time_limit && elapsed > s->ptxas->time_limit) {
      end_child(s);
      s->run->unfinished = rp_format(
          s->arena, "ptxas did not finish in %d s (REGPOOL_PTXAS_TIMEOUT)", s->ptxas->time_limit);
      return;
    }
    pause_for_child(s, elapsed);
  }
}

static const char *input_path(const session *s, int word) {
  return rp_format(s->arena, "%s/input-%d.ptx", s->directory, word);
}

static int write_inputs(const session *s, const char **arguments) {
  for (int i = 0; i < s->words->count; i++) {
    const rp_word *word = &s->words->at[i];
    arguments[i] = word->ptx ? input_path(s, i) : word->text;
    size_t size = word->size;
    while (word->ptx && size && !word->ptx[size - 1]) // NVRTC counts its NUL
      size--;
    int error = word->ptx ? append_to_file(arguments[i], word->ptx, size) : 0;
    if (error)
      return error;
  }
  return 0;
}

static void rename_in_log(rp_text *log, const char *path, const char *name) {
  rp_text renamed = {.arena = log->arena};
  const char *at = log->at, *end = at + log->size, *found;
  for (; (found = memmem(at, (size_t)(end - at), path, strlen(path))); at = found + strlen(path)) {
    rp_append_bytes(&renamed, at, (size_t)(found - at));
    rp_append(&renamed, "%s", name);
  }
  rp_append_bytes(&renamed, at, (size_t)(end - at));
  *log = renamed;
}

static const char *describe(const session *s, const char *action, const char *parent, int error) {
  return rp_format(s->arena, "cannot %s in %s: %s", action, parent,
                   rp_describe_errno(s->arena, error));
}

static const char *work(void *context) {
  session *s = context;
  rp_ptxas_run *run = s->run;
  char *pattern = rp_temporary_pattern(s->arena);
  const char *parent = rp_temporary_parent();
  if (!(s->directory = mkdtemp(pattern)))
    return describe(s, "make a temporary directory", parent, errno);
  const char *cubin = rp_format(s->arena, "%s/output.cubin", s->directory);
  const char *log = rp_format(s->arena, "%s/log", s->directory);
  const char *printed = rp_format(s->arena, "%s/printed", s->directory);

  int count = s->words->count;
  const char **arguments = RP_NEW(s->arena, const char *, count + 4);
  arguments[0] = s->ptxas->path;
  arguments[count + 1] = "--output-file";
  arguments[count + 2] = cubin;
  int error = write_inputs(s, arguments + 1);
  if (error)
    return describe(s, "write a temporary file", parent, error);
  if ((error = spawn(s, arguments, log, printed))) {
    run->unfinished = rp_format(s->arena, "%s does not start: %s", s->ptxas->path,
                                rp_describe_errno(s->arena, error));
    return NULL;
  }
  await_child(s);
  close_descriptor(s);
  if (s->child)
    return "interrupted";
  if (run->unfinished)
    return NULL;
  if ((error = read_file(s, log, &run->log)) || (error = read_file(s, printed, &run->printed)) ||
      (error = read_file(s, cubin, &run->cubin)))
    return describe(s, "read what ptxas wrote", parent, error);
  // ptxas ignores write errors, so a cubin can be trusted only if there is still room after it.
  if ((error = append_to_file(cubin, rp_alloc(s->arena, DISK_BLOCK, 1), DISK_BLOCK)))
    return describe(s, "write a temporary file", parent, error);
  for (int i = 0; i < count && run->log.size; i++)
    if (s->words->at[i].ptx)
      rename_in_log(&run->log, arguments[i + 1], s->words->at[i].text);
  return NULL;
}

const char *rp_run_words(rp_arena *arena, const rp_ptxas *ptxas, const rp_words *words,
                         rp_ptxas_run *run) {
  *run = (rp_ptxas_run){.log.arena = arena, .printed.arena = arena, .cubin.arena = arena};
  session s = {.arena = arena, .ptxas = ptxas, .words = words, .run = run, .descriptor = -1};
  rp_hold_signals(&s.signals);
  return rp_protect(arena, &s, work, clean_up);
}

// ptxas refuses a byte order mark, and any byte outside ASCII, even in a comment.
static const char *in_ascii(rp_arena *arena, const char *text, size_t size) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  char *copy = NULL;
  for (size_t i = 0; i < size; i++)
    if (text[i] & 0x80) {
      copy = copy ? copy : rp_copy(arena, text, size);
      copy[i] = '?';
    }
  if (copy && size >= strlen(byte_order_mark) &&
      memcmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
    memset(copy, ' ', strlen(byte_order_mark));
  return copy ? copy : text;
}

static const char *run_own_command(rp_arena *arena, const rp_ptxas *ptxas,
                                   const rp_program *program, const char *entry,
                                   rp_ptxas_run *run) {
  const char *ptx = in_ascii(arena, program->ptx, program->size);
  rp_word all[] = {{.text = "--verbose"},     {.text = "--gpu-name"},
                   {.text = program->target}, {"input.ptx", ptx, program->size},
                   {.text = "--entry"},       {.text = entry}};
  rp_words words = {.at = all, .count = RP_COUNT_OF(all) - (entry ? 0 : 2)};
  return rp_run_words(arena, ptxas, &words, run);
}

const char *rp_run_ptxas(rp_arena *arena, const rp_ptxas *ptxas, const rp_program *program,
                         const char *entry, rp_ptxas_run *run) {
  const char *failure = ptxas->run ? ptxas->run(ptxas->context, program, entry, run)
                                   : run_own_command(arena, ptxas, program, entry, run);
  if (!failure && run->printed.size) {
    rp_text both = {.arena = arena};
    rp_append(&both, "%s\n%s", run->log.size ? run->log.at : "", run->printed.at);
    run->log = both;
  }
  return failure;
}
