#include "files.h"

#include "outcome/system.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_INPUT = 1 << 30, MOST_LINKS = 40 };

// How files start. Text may have white space first.
static const struct {
  const char *start;
  rp_format_kind format;
  const char *refusal;
} signatures[] = {
    {"BC\xc0\xde", RP_FORMAT_BC, NULL},
    {"\xde\xc0\x17\x0b", RP_FORMAT_BC, NULL},
    {"\177ELF", RP_FORMAT_PTX, "it is an ELF binary; regpool reads PTX and LLVM IR"},
    {"\x50\xed\x55\xba", RP_FORMAT_PTX, "it is a fatbin; regpool reads PTX and LLVM IR"},
    {"!<arch>", RP_FORMAT_PTX, "it is an archive; regpool reads PTX and LLVM IR"},
    {".", RP_FORMAT_PTX, NULL},
    {"//", RP_FORMAT_PTX, NULL},
    {"/*", RP_FORMAT_PTX, NULL},
    {";", RP_FORMAT_LL, NULL},
    {"@", RP_FORMAT_LL, NULL},
    {"%", RP_FORMAT_LL, NULL},
    {"!", RP_FORMAT_LL, NULL},
    {"$", RP_FORMAT_LL, NULL},
    {"attributes", RP_FORMAT_LL, NULL},
    {"declare", RP_FORMAT_LL, NULL},
    {"define", RP_FORMAT_LL, NULL},
    {"module asm", RP_FORMAT_LL, NULL},
    {"source_filename", RP_FORMAT_LL, NULL},
    {"target", RP_FORMAT_LL, NULL},
};

const char *read_input(const char *path, rp_text *content) {
  bool is_standard = strcmp(path, "-") == 0;
  int descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return rp_describe_errno(content->arena, errno);
  int error = rp_read_all(descriptor, LARGEST_INPUT, content);
  if (!is_standard)
    close(descriptor);
  if (error == EFBIG)
    return "it is larger than the limit of 1 GiB";
  return error ? rp_describe_errno(content->arena, error) : NULL;
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

const char *tell_format(const rp_text *content, rp_format_kind *format) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  const char *text = content->at;
  if (starts_with(text, byte_order_mark))
    text += strlen(byte_order_mark);
  while (isspace((unsigned char)*text))
    text++;
  if (text == content->at + content->size)
    return "it is empty";
  for (int i = 0; i < RP_COUNT_OF(signatures); i++)
    if (starts_with(text, signatures[i].start)) {
      *format = signatures[i].format;
      return signatures[i].refusal;
    }
  return "it is neither PTX nor LLVM IR";
}

static int write_and_close(int descriptor, const char *bytes, size_t size) {
  int error = rp_write_all(descriptor, bytes, size);
  return close(descriptor) != 0 && !error ? errno : error;
}

static int directory_size(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) + 1 : 0;
}

// Renaming onto a link would replace the link, and not the file that it names, which may be new.
static const char *follow_links(rp_arena *arena, const char *path) {
  char target[PATH_MAX];
  ssize_t size;
  for (int i = 0; i < MOST_LINKS && (size = readlink(path, target, sizeof target)) > 0; i++)
    path = rp_format(arena, "%.*s%.*s", target[0] == '/' ? 0 : directory_size(path), path,
                     (int)size, target);
  return path;
}

static int replace(rp_arena *arena, const char *path, mode_t mode, const char *bytes, size_t size) {
  char *temporary = rp_format(arena, "%.*s.regpool-XXXXXX", directory_size(path), path);
  rp_signals signals;
  rp_hold_signals(&signals);
  int descriptor = mkostemp(temporary, O_CLOEXEC), error = errno;
  if (descriptor >= 0) {
    (void)fchmod(descriptor, mode); // some file systems have no modes
    error = write_and_close(descriptor, bytes, size);
    if (!error && rename(temporary, path) != 0)
      error = errno;
    if (error)
      unlink(temporary);
  }
  rp_release_signals(&signals);
  return error;
}

static int write_file(rp_arena *arena, const char *path, const char *bytes, size_t size) {
  struct stat old, standard;
  if (stat(path, &old) != 0) {
    if (errno != ENOENT)
      return errno;
    mode_t mask = umask(0);
    umask(mask);
    return replace(arena, follow_links(arena, path), 0666 & ~mask, bytes, size);
  }
  // As with /dev/stdout, where the shell may be appending to a file.
  if (fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == old.st_dev &&
      standard.st_ino == old.st_ino && starts_with(path, "/dev/"))
    return rp_write_all(STDOUT_FILENO, bytes, size);
  if (S_ISREG(old.st_mode))
    return replace(arena, follow_links(arena, path), old.st_mode & 0777, bytes, size);
  int descriptor = open(path, O_WRONLY | O_CLOEXEC); // a device or a pipe
  return descriptor < 0 ? errno : write_and_close(descriptor, bytes, size);
}

const char *write_output(rp_arena *arena, const char *path, const char *bytes, size_t size) {
  int error = strcmp(path, "-") == 0 ? rp_write_all(STDOUT_FILENO, bytes, size)
                                     : write_file(arena, path, bytes, size);
  return error ? rp_describe_errno(arena, error) : NULL;
}
