/* The kernel's small text files. */
#ifndef SRECEIPT_PLUGIN_OS_SYSFILE_H
#define SRECEIPT_PLUGIN_OS_SYSFILE_H

#include "shared/util/base.h"
#include "shared/util/maybe.h"

struct sysfile {
    char text[8192];
};

/* For tests: from now on every path here, such as /proc/1/stat, is looked up below this open
 * folder. -1 brings back the real root. */
void sysfile_use_root(int folder);

/* As open(2), with O_CLOEXEC. */
int sysfile_open(const char *path, int flags);

/* The path is a format. False, with an empty text, if it cannot be read or is empty. */
bool sysfile_read(struct sysfile *file, const char *path, ...) PRINTF_LIKE(2, 3);

/* The same for a cgroup's file that is read at every sample. Opening costs more than reading, so
 * the latest few stay open. */
bool sysfile_sample(struct sysfile *file, const char *folder, const char *name);
maybe_int sysfile_sample_number(const char *folder, const char *name);

/* The number on the line that starts with the word `key`, such as "anon" or "VmHWM:". */
maybe_int sysfile_value(const struct sysfile *file, const char *key);

/* The number that the file FOLDER/NAME starts with. */
maybe_int sysfile_number(const char *folder, const char *name);

struct number_visitor {
    void (*each)(void *context, int64_t number);
    void *context;
};

/* Calls `each` for every number in a file of any length. False if it cannot be opened. */
bool sysfile_each_number(const char *folder, const char *name,
                         void (*each)(void *context, int64_t number), void *context);

/* Calls `each` with the path of every folder in `folder`. */
void sysfile_each_folder(const char *folder, void (*each)(void *context, const char *path),
                         void *context);

/* Tells a folder from an earlier one of the same name. Unknown if there is none. */
maybe_int sysfile_inode(const char *path);

#endif
