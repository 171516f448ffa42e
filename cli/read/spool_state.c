/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/spool_state.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "shared/core/store/spool.h"
#include "shared/core/util/files.h"
#include "shared/core/util/units.h"

static void add_node(struct spool_state *state, int folder, time_t now)
{
    struct arena arena = {0};
    struct listing listing = {0};
    folder_list_at(&listing, &arena, folder, ".");
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name, *suffix = strrchr(name, '.');
        struct stat status;
        if (!suffix || fstatat(folder, name, &status, 0) < 0 || status.st_mtime > now)
            continue;
        if (text_is(suffix, SPOOL_WAITING_SUFFIX)) {
            state->waiting++;
            state->oldest_waiting_at = min(state->oldest_waiting_at, status.st_mtime);
        }
        state->torn += text_is(suffix, SPOOL_TORN_SUFFIX);
        state->unanswered += text_is(suffix, SPOOL_UNANSWERED_SUFFIX);
    }
    arena_free(&arena);
    struct buffer text = {0};
    const char *digits =
        file_read_owned(&text, folder, SPOOL_LOCK, geteuid(), KIB) ? text.bytes : "";
    state->dropped += units_take_count(&digits).value;
    free(text.bytes);
    struct stat lost;
    if (fstatat(folder, SPOOL_LOST, &lost, 0) == 0)
        state->lost += lost.st_size;
}

struct spool_state spool_state_of_node(int folder, time_t now)
{
    struct spool_state state = {.oldest_waiting_at = now};
    add_node(&state, folder, now);
    return state;
}

bool spool_state_of_host(struct spool_state *state, const char *spool, time_t now)
{
    struct arena arena = {0};
    struct listing nodes = {0};
    *state = (struct spool_state){.oldest_waiting_at = now};
    bool is_open =
        folder_list_at(&nodes, &arena, AT_FDCWD, must(arena_printf(&arena, "%s/", spool)));
    for (size_t i = 0; i < nodes.count; i++) {
        int folder = folder_open(AT_FDCWD,
                                 must(arena_printf(&arena, "%s/%s", spool, nodes.entries[i].name)));
        if (folder < 0)
            continue;
        add_node(state, folder, now);
        close(folder);
    }
    arena_free(&arena);
    return is_open;
}
