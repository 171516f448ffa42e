/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/probe.h"

#include <poll.h>
#include <stdlib.h>

#include "plugin/root/gpu/watch.h"
#include "shared/core/capture/rows.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/units.h"

/* The last round is due at the very end, and takes a moment. */
#define GRACE_MS 300
#define NAMING_MS 20000
#define EXIT_USAGE 2

static void print_first_error(void *failed, const char *message)
{
    if (!*(bool *)failed)
        fprintf(stderr, "sreceipt-recorder: %s\n", message);
    *(bool *)failed = true;
}

/* For no seconds, the devices are only named. The sampler then ends by itself. */
static void sample_for(int64_t seconds, struct gpu_tally *tally, const struct settings *settings,
                       const struct warnings *warnings)
{
    static struct timeline_track timeline;
    struct gpu_watch watch = {0};
    int64_t origin_ms = now_ms();
    int64_t deadline = origin_ms + (seconds ? seconds * MS_PER_SEC + GRACE_MS : NAMING_MS);
    gpu_watch_start(&watch, &(struct gpu_assignment){
                                .settings = settings, .slot_fd = -1, .only_names = !seconds});
    while (watch.phase == GPU_WATCH_SAMPLING && ms_until(deadline) > 0) {
        poll(&(struct pollfd){.fd = watch.sampler.fd, .events = POLLIN}, 1, ms_until(deadline));
        gpu_watch_collect(&watch, tally, &timeline, origin_ms, warnings);
    }
    gpu_watch_stop(&watch, now_ms() + GRACE_MS);
}

int gpu_probe_main(int argc, char *argv[])
{
    maybe_int seconds = argc > 1 ? units_parse_span(argv[1]) : UNKNOWN_INT;
    if (!seconds.known || seconds.value > SEC_PER_DAY) {
        fputs("usage: sreceipt-recorder gpus SECONDS [SETTING...]\n", stderr);
        return EXIT_USAGE;
    }
    struct settings settings;
    settings_parse(&settings, (size_t)argc - 2, argv + 2, NULL);

    struct gpu_tally tally = {0};
    bool failed = false;
    sample_for(seconds.value, &tally, &settings, &(struct warnings){print_first_error, &failed});
    if (!tally.count)
        print_first_error(&failed, "no GPU answered in that time");
    for (size_t i = 0; i < tally.count; i++) {
        struct gpu_usage usage = gpu_tally_usage(&tally, i);
        rows_write(stdout, (struct rows){&row_kinds[ROWS_GPUS], &usage, 1});
    }
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
