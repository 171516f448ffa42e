#include "plugin/sinks/gather.h"

#include <poll.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/os/clock.h"
#include "plugin/sinks/publish.h"
#include "shared/run/run.h"
#include "shared/util/files.h"

/* The nodes' clocks, and their epilogs, differ a little. */
#define SKEW_S 5

struct errand {
    const struct job_facts *facts;
    const struct node *node;
    size_t wanted;
    int64_t deadline;
};

struct haul {
    struct arena arena;
    void *names; /* a tsearch tree of the files taken */
    size_t count;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* Parts that ended before the head's last step did are an earlier run's. */
static void take_new_parts(struct haul *haul, const struct errand *errand, int user_folder)
{
    const struct job_facts *facts = errand->facts;
    int folder = folder_open(user_folder, store_parts_path(facts->id).text);
    struct listing listing = {0};
    struct buffer buffer = {0};
    if (folder < 0)
        return;
    folder_list(&listing, &haul->arena, folder, "");
    for (size_t i = 0; i < listing.count; i++) {
        const char *file = listing.entries[i].name;
        struct store_name name;
        if (store_span_parse(&name, file) &&
            int_or(name.end, 0) >= int_or(facts->batch_ended_at, facts->first_seen) - SKEW_S &&
            !tfind(file, &haul->names, compare_names) &&
            file_read_owned(&buffer, folder, file, facts->uid, STORE_FILE_MAX_BYTES) &&
            tsearch(file, &haul->names, compare_names))
            haul->count += file_write(STDOUT_FILENO, buffer.bytes, buffer.length);
    }
    free(buffer.bytes);
    close(folder);
}

static bool run_errand(const void *argument)
{
    const struct errand *errand = argument;
    struct user_folder folder;
    struct haul haul = {0};
    if (!publish_enter(&folder, errand->node, SLOT_USERS_GATHERING, errand->facts->uid,
                       errand->facts->gid))
        return false;
    for (int pause_ms = 5; ms_until(errand->deadline) > 0; pause_ms += pause_ms / 2) {
        take_new_parts(&haul, errand, folder.fd);
        if (haul.count >= errand->wanted)
            break;
        poll(NULL, 0, (int)min(pause_ms, 250));
    }
    return true;
}

static size_t count_missing(const char *own)
{
    struct arena arena = {0};
    struct capture capture = {0};
    struct runs runs = {0};
    capture_parse(&capture, &arena, own, strlen(own), "capture", NULL);
    runs_summarise(&runs, &arena, &capture, 0, NULL);
    size_t missing = runs.count ? runs.items[0].missing_count : 0;
    arena_free(&arena);
    return missing;
}

char *gather_parts(const struct job_facts *facts, const struct node *node, const char *own,
                   int64_t deadline)
{
    struct errand errand = {facts, node, count_missing(own), deadline};
    struct child child = {0};
    if (errand.wanted && child_start(&child, run_errand, &errand, node->spool))
        child_wait(&child, deadline);
    char *all = NULL;
    if (asprintf(&all, "%s%s", own, child.output ? child.output : "") < 0)
        all = NULL;
    child_discard(&child);
    return all;
}
