/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "shared/core/util/files.h"

#define IN_MEMORY_BYTES ((size_t)4 * MIB)
#define WINDOW_BYTES ((size_t)2 * KIB)

void temp_file_append(int *fd, const char *bytes, size_t length)
{
    if (*fd < 0)
        *fd = caller_temp_file();
    if (*fd >= 0 && file_write(*fd, bytes, length))
        return;
    print_error("cannot write a temporary file in %s: %s", temp_folder(), strerror(errno));
    print_hint("This much input needs one. Set TMPDIR to a folder that has room.");
    _exit(EXIT_FAILURE);
}

/* A new file gets the modes that a shell would give it. */
static bool take_modes(int fd, const struct stat *old)
{
    mode_t mask = umask(0);
    umask(mask);
    if (!old)
        return fchmod(fd, 0666 & ~mask) == 0;
    bool has_group =
        fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    return fchmod(fd, old->st_mode & (has_group ? 0777 : 0707)) == 0;
}

bool file_replace(const char *path, const struct buffer *text)
{
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return print_error("%s is no plain file, so it is not replaced", path);
    char temporary[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    bool is_replaced = fd >= 0 && file_write(fd, text->bytes, text->length) &&
                       take_modes(fd, exists ? &old : NULL) && fsync(fd) == 0 &&
                       rename(temporary, path) == 0;
    if (!is_replaced)
        print_error("cannot write %s: %s", path, strerror(errno));
    if (fd < 0)
        return false;
    if (!is_replaced)
        unlink(temporary);
    close(fd);
    return is_replaced;
}

static bool move_to_disk(struct spill *spill)
{
    int fd = spill->on_disk ? spill->fd : caller_temp_file();
    if (fd < 0)
        return false;
    if (!file_write(fd, spill->newest.bytes, spill->newest.length)) {
        if (!spill->on_disk)
            close(fd);
        return false;
    }
    spill->fd = fd;
    spill->on_disk += spill->newest.length;
    spill->newest.length = 0;
    return true;
}

size_t spill_add(struct spill *spill, const void *bytes, size_t length)
{
    if (spill->newest.length >= IN_MEMORY_BYTES && !spill->has_no_room)
        spill->has_no_room = !move_to_disk(spill);
    size_t offset = spill->on_disk + spill->newest.length;
    must_append(&spill->newest, bytes, length);
    return offset;
}

const char *spill_get(struct spill *spill, size_t offset, size_t length)
{
    if (offset >= spill->on_disk)
        return spill->newest.bytes + (offset - spill->on_disk);
    if (offset < spill->window_offset ||
        offset + length > spill->window_offset + spill->window.length) {
        int64_t wanted =
            min(max((int64_t)length, WINDOW_BYTES), (int64_t)(spill->on_disk - offset));
        spill->window_offset = offset;
        if (!file_read_range(&spill->window, spill->fd, offset, (size_t)wanted)) {
            print_error("cannot read a temporary file back: %s", strerror(errno));
            _exit(EXIT_FAILURE);
        }
    }
    return spill->window.bytes + (offset - spill->window_offset);
}

void spill_free(struct spill *spill)
{
    if (spill->on_disk)
        close(spill->fd);
    free(spill->newest.bytes);
    free(spill->window.bytes);
}
