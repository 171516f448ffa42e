/* Samples the node's GPUs as the recorder would, with no Slurm and no job. */
#include <poll.h>
#include <stdlib.h>

#include "plugin/gpu/watch.h"
#include "plugin/os/clock.h"
#include "shared/capture/keys.h"
#include "shared/util/units.h"

static void say(void *said, const char *message)
{
    if (!*(bool *)said)
        fprintf(stderr, "sreceipt-recorder: %s\n", message);
    *(bool *)said = true;
}

int gpu_probe_main(int argc, char *argv[])
{
    static struct gpu_tally tally;
    static struct gpu_usage rows[GPU_MAX_DEVICES];
    static struct history history;
    maybe_int seconds = argc > 1 ? units_parse_span(argv[1]) : UNKNOWN_INT;
    if (!seconds.known) {
        fputs("usage: sreceipt-recorder gpus SECONDS [SETTING...]\n", stderr);
        return 2;
    }
    struct settings settings;
    settings_parse(&settings, (size_t)argc - 2, argv + 2, NULL);
    struct gpu_assignment all = {
        .allocation.indices = UINT64_MAX, .settings = &settings, .slot_fd = -1};
    struct gpu_watch watch = {0};
    bool faulty = false;
    int64_t origin = now_ms(), end = origin + seconds.value * MS_PER_SEC + 300;
    gpu_watch_start(&watch, &tally, &all);
    while (watch.sampler.pid && ms_until(end) > 0) {
        poll(&(struct pollfd){.fd = watch.sampler.fd, .events = POLLIN}, 1, ms_until(end));
        gpu_watch_collect(&watch, &tally, &history, origin, &(struct warnings){say, &faulty});
    }
    gpu_watch_stop(&watch);
    if (!tally.count)
        say(&faulty, "no GPU answered in that time");

    for (size_t i = 0; i < tally.count; i++)
        rows[i] = gpu_tally_usage(&tally, i);
    keys_write_gpus(stdout, rows, tally.count);
    return faulty ? EXIT_FAILURE : EXIT_SUCCESS;
}
