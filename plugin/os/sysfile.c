#include "plugin/os/sysfile.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/util/units.h"

static int stand_in_root = -1;

void sysfile_use_root(int folder)
{
    stand_in_root = folder;
}

int sysfile_open(const char *path, int flags)
{
    if (stand_in_root < 0)
        return open(path, flags | O_CLOEXEC);
    return openat(stand_in_root, path + strspn(path, "/"), flags | O_CLOEXEC);
}

static bool read_from_start(struct sysfile *file, int fd)
{
    ssize_t length = pread(fd, file->text, sizeof file->text - 1, 0);
    file->text[max(length, 0)] = '\0';
    return length > 0;
}

bool sysfile_read(struct sysfile *file, const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(file->text, sizeof file->text, path, arguments);
    va_end(arguments);
    int fd = sysfile_open(file->text, O_RDONLY);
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
    } kept[12];
    char path[sizeof kept->path];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    struct open_file *slot = kept;
    while (slot < kept + COUNT_OF(kept) && strcmp(slot->path, path) != 0)
        slot++;
    if (slot == kept + COUNT_OF(kept)) {
        static size_t next;
        slot = &kept[next++ % COUNT_OF(kept)];
    } else if (read_from_start(file, slot->fd)) {
        return true;
    }
    if (*slot->path && slot->fd >= 0)
        close(slot->fd);
    memcpy(slot->path, path, sizeof path);
    slot->fd = sysfile_open(path, O_RDONLY);
    return read_from_start(file, slot->fd);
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

maybe_int sysfile_value(const struct sysfile *file, const char *key)
{
    for (const char *line = file->text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *value = after_prefix(line, key);
        if (value && (*value == ' ' || *value == '\t')) {
            value += strspn(value, " \t");
            return units_take_count(&value);
        }
    }
    return UNKNOWN_INT;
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
    int fd = sysfile_open(path, O_RDONLY);
    if (fd < 0)
        return false;
    FILE *file = fdopen(fd, "r");
    if (!file) {
        close(fd);
        return false;
    }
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
    int fd = sysfile_open(path, O_PATH);
    if (fd < 0)
        return UNKNOWN_INT;
    struct stat status;
    bool known = fstat(fd, &status) == 0;
    close(fd);
    return known ? known_int((int64_t)status.st_ino) : UNKNOWN_INT;
}
