#include "cli/env/spill.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/temp_file.h"

#define IN_MEMORY_BYTES ((size_t)4 * MIB)
#define WINDOW_BYTES ((size_t)2 * KIB)

size_t spill_add(struct spill *spill, const void *bytes, size_t length)
{
    if (spill->newest.length >= IN_MEMORY_BYTES) {
        if (!spill->on_disk)
            spill->fd = -1;
        temp_file_append(&spill->fd, spill->newest.bytes, spill->newest.length);
        spill->on_disk += spill->newest.length;
        spill->newest.length = 0;
    }
    size_t offset = spill->on_disk + spill->newest.length;
    if (!buffer_append(&spill->newest, bytes, length))
        must(NULL);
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
