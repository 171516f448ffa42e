#include "cli/upkeep/expiry.h"

#include <unistd.h>

/* The nodes of a run do not end in the same second. */
#define SKEW_S 600
/* For a file that does not say when its run was last heard of. */
#define LONGEST_RUN_S (400 * SEC_PER_DAY)

struct expiry expiry_of_job(int64_t cutoff)
{
    return (struct expiry){cutoff, INT64_MAX, cutoff - SKEW_S};
}

bool head_expires(struct expiry *expiry, const struct store_name *head)
{
    bool expires = int_or(head->end, INT64_MAX) < expiry->cutoff;
    if (expires)
        expiry->last_gone_end = max(expiry->last_gone_end, head->end.value);
    else
        expiry->first_kept_start = min(expiry->first_kept_start, head->start);
    return expires;
}

bool part_expires(const struct expiry *expiry, const struct store_name *part)
{
    return int_or(part->end, INT64_MAX) <
           min(expiry->last_gone_end + SKEW_S, expiry->first_kept_start);
}

void close_if_abandoned(struct store_name *name, const struct place *place, const char *file)
{
    if (name->end.known || name->start >= place->upkeep->cutoff)
        return;
    struct reader reader = {0};
    struct runs runs = {0};
    if (file_read_owned(&reader.buffer, place->fd, file, geteuid(), STORE_FILE_MAX_BYTES)) {
        scan_parse(&(struct scan){.quiet = true}, &reader, reader.buffer.bytes,
                   reader.buffer.length, file);
        runs_summarise(&runs, &reader.arena, &reader.capture, time(NULL), NULL);
    }
    const struct run *last = runs.count ? &runs.items[runs.count - 1] : NULL;
    if (last && last->filed_at.known)
        name->end = last->phase == PHASE_RUNNING ? UNKNOWN_INT : last->filed_at;
    else
        name->end = known_int(name->start + LONGEST_RUN_S);
    reader_free(&reader);
}
