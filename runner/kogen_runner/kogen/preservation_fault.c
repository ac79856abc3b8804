/* A preload library that makes it impossible to preserve a workspace below a folder.
 *
 * Opening for writing, or renaming onto, a path under $KOGEN_CONFORMANCE_PRESERVATION_ROOT fails with EACCES.
 * The run's own records stay writable, so that the implementation can say that it failed.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const RECORDS[] = {"run.json", "events.jsonl", "transcript.jsonl", "cleanup-pending", "cleanup.json"};

static int folder_of(int dirfd, char *out) {
    if (dirfd == AT_FDCWD) return getcwd(out, PATH_MAX) != NULL;
#ifdef __APPLE__
    return fcntl(dirfd, F_GETPATH, out) != -1;
#else
    char link[40];
    snprintf(link, sizeof link, "/proc/self/fd/%d", dirfd);
    ssize_t length = readlink(link, out, PATH_MAX - 1);
    if (length > 0) out[length] = 0;
    return length > 0;
#endif
}

/* Sets errno and returns 1 if the path may not be written. Its folder is resolved first, so `..` is no way round. */
static int denied(int dirfd, const char *path) {
    const char *root = getenv("KOGEN_CONFORMANCE_PRESERVATION_ROOT");
    char base[PATH_MAX] = "", given[2 * PATH_MAX + 2], full[3 * PATH_MAX + 4];
    if (!root || !*root || !path || (path[0] != '/' && !folder_of(dirfd, base))) return 0;
    snprintf(given, sizeof given, "%s/%s", base, path);
    char *name = strrchr(given, '/');
    *name++ = 0;
    if (!realpath(given, base)) return 0;
    snprintf(full, sizeof full, "%s/%s", base, name);
    size_t length = strlen(root);
    if (strncmp(full, root, length) != 0 || full[length] != '/') return 0;
    for (size_t i = 0; i < sizeof RECORDS / sizeof *RECORDS; i++)
        if (strstr(full + length, RECORDS[i])) return 0;
    errno = EACCES;
    return 1;
}

static int writes(int flags) { return (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC)); }

#ifdef __APPLE__
#define REAL(name) name
#define WRAP(type, name, ...)                                                                       \
    static type fault_##name(__VA_ARGS__);                                                          \
    __attribute__((used, section("__DATA,__interpose"))) static const void *interpose_##name[] = { \
        (const void *)fault_##name, (const void *)name};                                            \
    static type fault_##name(__VA_ARGS__)
#else
#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define WRAP(type, name, ...) type name(__VA_ARGS__)
#endif

#define MODE va_list rest; va_start(rest, flags); int mode = va_arg(rest, int); va_end(rest)
#define OPEN(name) WRAP(int, name, const char *path, int flags, ...) { \
    MODE; return writes(flags) && denied(AT_FDCWD, path) ? -1 : REAL(name)(path, flags, mode); }
#define OPENAT(name) WRAP(int, name, int dirfd, const char *path, int flags, ...) { \
    MODE; return writes(flags) && denied(dirfd, path) ? -1 : REAL(name)(dirfd, path, flags, mode); }
#define CREAT(name) WRAP(int, name, const char *path, mode_t mode) { \
    return denied(AT_FDCWD, path) ? -1 : REAL(name)(path, mode); }
#define FOPEN(name) WRAP(FILE *, name, const char *path, const char *how) { \
    return strpbrk(how, "wa+") && denied(AT_FDCWD, path) ? NULL : REAL(name)(path, how); }

OPEN(open)
OPENAT(openat)
CREAT(creat)
FOPEN(fopen)
WRAP(int, rename, const char *from, const char *to) { return denied(AT_FDCWD, to) ? -1 : REAL(rename)(from, to); }
WRAP(int, renameat, int from_fd, const char *from, int to_fd, const char *to) {
    return denied(to_fd, to) ? -1 : REAL(renameat)(from_fd, from, to_fd, to);
}

#ifdef __GLIBC__
/* Programs built with large-file support or with fortification call these instead. */
OPEN(open64)
OPENAT(openat64)
CREAT(creat64)
FOPEN(fopen64)
int __open_2(const char *path, int flags) { return open(path, flags, 0); }
int __open64_2(const char *path, int flags) { return open64(path, flags, 0); }
int __openat_2(int dirfd, const char *path, int flags) { return openat(dirfd, path, flags, 0); }
int __openat64_2(int dirfd, const char *path, int flags) { return openat64(dirfd, path, flags, 0); }
int renameat2(int from_fd, const char *from, int to_fd, const char *to, unsigned flags) {
    return denied(to_fd, to) ? -1 : REAL(renameat2)(from_fd, from, to_fd, to, flags);
}
#endif
