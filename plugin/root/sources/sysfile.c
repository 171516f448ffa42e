/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/sysfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/core/util/files.h"
#include "shared/core/util/units.h"

/* A process in the most groups that Linux allows has a status file of 700 KiB. */
#define LONGEST_FILE_BYTES ((size_t)1 << 20)

static int stand_in_root = -1;

void sysfile_use_root(int folder)
{
    stand_in_root = folder;
}

int sysfile_root(void)
{
    return stand_in_root;
}

static int base_folder(void)
{
    return stand_in_root < 0 ? AT_FDCWD : stand_in_root;
}

static const char *below_base(const char *path)
{
    return stand_in_root < 0 ? path : path + strspn(path, "/");
}

bool sysfile_read_link(struct sysfile *file, const char *path)
{
    ssize_t length = readlinkat(base_folder(), below_base(path), file->text, sizeof file->text - 1);
    file->text[max(length, 0)] = '\0';
    return length > 0;
}

int sysfile_open(const char *path, int flags)
{
    return openat(base_folder(), below_base(path), flags | O_CLOEXEC);
}

FILE *sysfile_stream(const char *path)
{
    int fd = sysfile_open(path, O_RDONLY);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file && fd >= 0)
        close(fd);
    return file;
}

static bool read_from_start(struct sysfile *file, int fd)
{
    ssize_t length = fd < 0 ? -1 : pread(fd, file->text, sizeof file->text - 1, 0);
    file->text[max(length, 0)] = '\0';
    if (length == 0)
        errno = ENOENT;
    return length > 0;
}

const char *sysfile_read_whole(const char *path)
{
    static struct buffer buffer;
    int fd = sysfile_open(path, O_RDONLY);
    if (fd < 0)
        return NULL;
    bool readable = file_read(&buffer, fd, LONGEST_FILE_BYTES);
    close(fd);
    return readable ? buffer.bytes : NULL;
}

bool sysfile_read(struct sysfile *file, const char *path, ...)
{
    char name[PATH_MAX];
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(name, sizeof name, path, arguments);
    va_end(arguments);
    int fd = sysfile_open(name, O_RDONLY);
    bool readable = read_from_start(file, fd);
    if (fd >= 0)
        close(fd);
    return readable;
}

/* A file of a cgroup that has been removed fails to read, even if another has taken its name. */
bool sysfile_sample(struct sysfile *file, const char *folder, const char *name)
{
    static struct open_file {
        char path[320];
        int fd;
    } kept[20];
    char path[sizeof kept->path];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    struct open_file *entry = kept;
    while (entry < kept + COUNT_OF(kept) && strcmp(entry->path, path) != 0)
        entry++;
    if (entry == kept + COUNT_OF(kept)) {
        static size_t next;
        entry = &kept[next++ % COUNT_OF(kept)];
    } else if (read_from_start(file, entry->fd)) {
        return true;
    }
    if (*entry->path && entry->fd >= 0)
        close(entry->fd);
    memcpy(entry->path, path, sizeof path);
    entry->fd = sysfile_open(path, O_RDONLY);
    return read_from_start(file, entry->fd);
}

static maybe_int first_number(const struct sysfile *file)
{
    const char *text = file->text;
    return units_take_count(&text);
}

maybe_int sysfile_sample_number(const char *folder, const char *name)
{
    struct sysfile file;
    sysfile_sample(&file, folder, name);
    return first_number(&file);
}

const char *sysfile_line(const char *text, const char *key)
{
    for (const char *at = text; at && (at = strstr(at, key)); at++) {
        const char *value = at + strlen(key);
        bool starts_line = at == text || at[-1] == '\n';
        if (starts_line && (*value == ' ' || *value == '\t'))
            return value + strspn(value, " \t");
    }
    return NULL;
}

maybe_int sysfile_line_number(const char *text, const char *key)
{
    const char *value = sysfile_line(text, key);
    return value ? units_take_count(&value) : UNKNOWN_INT;
}

maybe_int sysfile_value(const struct sysfile *file, const char *key)
{
    return sysfile_line_number(file->text, key);
}

maybe_int sysfile_number(const char *folder, const char *name)
{
    struct sysfile file;
    sysfile_read(&file, "%s/%s", folder, name);
    return first_number(&file);
}

bool sysfile_each_number(const char *folder, const char *name,
                         void (*each)(void *context, int64_t number), void *context)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = sysfile_stream(path);
    if (!file)
        return false;
    for (char word[24]; fscanf(file, "%23s", word) == 1;)
        each(context, units_parse_count(word).value);
    fclose(file);
    return true;
}

void sysfile_each_folder(const char *folder, void (*each)(void *context, const char *path),
                         void *context)
{
    int fd = sysfile_open(folder, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return;
    DIR *entries = fdopendir(fd);
    if (!entries) {
        close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char path[1024];
        if (entry->d_type == DT_DIR && *entry->d_name != '.' &&
            snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < (int)sizeof path)
            each(context, path);
    }
    closedir(entries);
}

maybe_int sysfile_inode(const char *path)
{
    struct stat status;
    bool known = fstatat(base_folder(), below_base(path), &status, 0) == 0;
    return known ? known_int((int64_t)status.st_ino) : UNKNOWN_INT;
}

int64_t ticks_to_us(int64_t ticks)
{
    return ticks * (USEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

int64_t pages_to_bytes(int64_t pages)
{
    return pages * sysconf(_SC_PAGESIZE);
}

struct node_time node_cpu_time(void)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        INTERRUPTS,
        SOFT_INTERRUPTS,
        STOLEN,
        COLUMN_COUNT
    };
    struct sysfile file;
    sysfile_read(&file, "/proc/stat");
    const char *at = sysfile_line(file.text, "cpu");
    int64_t us[COLUMN_COUNT] = {0};
    for (size_t i = 0; at && i < COLUMN_COUNT; i++) {
        us[i] = ticks_to_us(units_take_count(&at).value);
        at += strspn(at, " ");
    }
    int64_t working_us = us[USER] + us[NICE] + us[SYSTEM];
    maybe_int busy_us = {working_us + us[INTERRUPTS] + us[SOFT_INTERRUPTS], at != NULL};
    return (struct node_time){working_us, us[STOLEN], busy_us};
}

maybe_int node_used_memory_bytes(void)
{
    struct sysfile file;
    sysfile_read(&file, "/proc/meminfo");
    maybe_int total = sysfile_value(&file, "MemTotal:");
    maybe_int available = sysfile_value(&file, "MemAvailable:");
    return total.known && available.known ? known_int((total.value - available.value) * KIB)
                                          : UNKNOWN_INT;
}

maybe_int node_reclaimable_slab_bytes(void)
{
    struct sysfile file;
    sysfile_sample(&file, "/proc", "meminfo");
    maybe_int slab = sysfile_value(&file, "SReclaimable:");
    slab.value *= KIB;
    return slab;
}

/* A huge page is mostly as large as all that one page of a page table maps. On POWER, with its
 * pages of 64 KiB, it is far smaller. */
int64_t node_huge_fault_bytes(void)
{
    int64_t huge_page_bytes = pages_to_bytes(pages_to_bytes(1) / (int64_t)sizeof(uint64_t));
    if (huge_page_bytes > 2 * MIB)
        huge_page_bytes =
            int_or(sysfile_number("/sys/kernel/mm/transparent_hugepage", "hpage_pmd_size"),
                   huge_page_bytes);
    maybe_int faults = sysfile_line_number(sysfile_read_whole("/proc/vmstat"), "thp_fault_alloc");
    return faults.value * huge_page_bytes;
}
