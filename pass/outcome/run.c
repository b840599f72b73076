#include "outcome/run.h"

#include "outcome/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_RESULT = 1 << 30 };

typedef struct {
  rp_arena *arena;
  const rp_ptxas *ptxas;
  const rp_program *program;
  const char *entry;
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

static void remove_directory(const char *path) {
  DIR *directory = opendir(path);
  if (directory) {
    int descriptor = dirfd(directory);
    for (const struct dirent *file; descriptor >= 0 && (file = readdir(directory));)
      unlinkat(descriptor, file->d_name, 0);
    closedir(directory);
  }
  rmdir(path);
}

static void clean_up(void *context) {
  session *s = context;
  if (s->child)
    end_child(s);
  if (s->descriptor >= 0)
    close(s->descriptor);
  if (s->directory)
    remove_directory(s->directory);
  rp_release_signals(&s->signals);
}

static int write_file(const char *path, const char *bytes, size_t size) {
  int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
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
  close(s->descriptor);
  s->descriptor = -1;
  return error;
}

static int spawn(session *s, const char *const arguments[], const char *log) {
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
        !(error = posix_spawn_file_actions_addopen(&files, 1, log, O_WRONLY | O_CREAT, 0600)) &&
        !(error = posix_spawn_file_actions_adddup2(&files, 1, 2)) &&
        !(error = posix_spawnattr_setsigmask(&attributes, &none)) &&
        !(error = posix_spawnattr_setflags(&attributes,
                                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP)) &&
        !(error = posix_spawn(&child, arguments[0], &files, &attributes, (char *const *)arguments,
                              environ)))
      s->child = child;
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_destroy(&files);
  return error;
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Polls, because waiting for SIGCHLD would take it from the host. Each pause is about a hundredth
// of the time so far, which is all that polling adds to the run.
static void await_child(session *s) {
  for (double start = seconds_now(); !rp_is_interrupted(&s->signals);) {
    int status = 0; // stays so in a host that reaps every child; the cubin then tells
    pid_t ended = waitpid(s->child, &status, WNOHANG);
    if (ended > 0 || (ended < 0 && errno != EINTR)) {
      s->child = 0;
      s->run->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
      s->run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      return;
    }
    double elapsed = seconds_now() - start;
    if (elapsed > s->ptxas->time_limit) {
      end_child(s);
      s->run->unfinished = rp_format(
          s->arena, "ptxas did not finish in %d s (REGPOOL_PTXAS_TIMEOUT)", s->ptxas->time_limit);
      return;
    }
    double pause = elapsed > 5 ? 0.05 : 0.0002 + elapsed / 100;
    nanosleep(&(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
  }
}

static const char *work(void *context) {
  session *s = context;
  const char *parent = getenv("TMPDIR");
  parent = parent && *parent ? parent : "/tmp";
  // ptxas would take a relative path that starts with a dash for a flag.
  char *pattern = rp_format(s->arena, "%s%s/regpool-XXXXXX", *parent == '/' ? "" : "./", parent);
  if (!(s->directory = mkdtemp(pattern)))
    return rp_format(s->arena, "cannot make a temporary directory in %s: %s", parent,
                     rp_describe_errno(s->arena, errno));
  const char *input = rp_format(s->arena, "%s/input.ptx", s->directory);
  const char *cubin = rp_format(s->arena, "%s/output.cubin", s->directory);
  const char *log = rp_format(s->arena, "%s/log", s->directory);

  size_t size = s->program->size;
  while (size && !s->program->ptx[size - 1]) // NVRTC counts its NUL
    size--;
  int error = write_file(input, s->program->ptx, size);
  if (error)
    return rp_format(s->arena, "cannot write a temporary file in %s: %s", parent,
                     rp_describe_errno(s->arena, error));

  const char *arguments[] = {s->ptxas->path, "--verbose",
                             "--gpu-name",   s->program->target,
                             input,          "--output-file",
                             cubin,          s->entry ? "--entry" : NULL,
                             s->entry,       NULL};
  if ((error = spawn(s, arguments, log))) {
    s->run->unfinished = rp_format(s->arena, "%s does not start: %s", s->ptxas->path,
                                   rp_describe_errno(s->arena, error));
    return NULL;
  }
  await_child(s);
  if (s->child)
    return "interrupted";
  if (!s->run->unfinished &&
      ((error = read_file(s, log, &s->run->log)) || (error = read_file(s, cubin, &s->run->cubin))))
    return rp_format(s->arena, "cannot read what ptxas wrote in %s: %s", parent,
                     rp_describe_errno(s->arena, error));
  return NULL;
}

const char *rp_run_ptxas(rp_arena *arena, const rp_ptxas *ptxas, const rp_program *program,
                         const char *entry, rp_ptxas_run *run) {
  *run = (rp_ptxas_run){.log.arena = arena, .cubin.arena = arena};
  session s = {.arena = arena,
               .ptxas = ptxas,
               .program = program,
               .entry = entry,
               .run = run,
               .descriptor = -1};
  rp_hold_signals(&s.signals);
  return rp_protect(arena, &s, work, clean_up);
}
