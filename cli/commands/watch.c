/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands/show.h"
#include "cli/env/screen.h"
#include "cli/env/terminal.h"
#include "cli/env/text_stream.h"
#include "cli/options/command.h"
#include "cli/read/slurm_scan.h"
#include "shared/core/util/clock.h"

#define FRAME_MS 2000
/* Without a step, each frame asks the controller and reads the store, so the pauses grow. */
#define FIRST_PAUSE_MS 500
#define LONGEST_PAUSE_MS 30000
/* For the capture of a job that Slurm has ended. */
#define CAPTURE_PATIENCE_MS 30000

struct watch {
    const char *operand;
    struct short_text last; /* its id, since the word would come to mean a later job */
    bool has_screen;
    struct look look;
    struct collection stored;
    struct collection shown;
    bool is_whole;
    struct text_stream frame;
    bool keeps_frame; /* the last checkpoint is older */
    int64_t pause_ms;
    int64_t last_in_slurm_at;
};

/* For a moment, a requeued job is neither running nor pending. */
static bool is_between_runs(struct watch *watch)
{
    struct collection *stored = &watch->stored;
    const struct run *last = stored->count ? collection_at(stored, stored->count - 1) : NULL;
    return last && last->is_from_store && run_is(last, "REQUEUED");
}

static bool goes_on(struct watch *watch)
{
    if (now_ms() - watch->last_in_slurm_at > CAPTURE_PATIENCE_MS)
        return false;
    for (size_t i = 0; i < watch->stored.count; i++) {
        const struct run *run = collection_at(&watch->stored, i);
        bool is_file = run->source == FROM_CAPTURE && !run->is_from_store;
        if (!is_file && (run->phase == PHASE_PENDING || run->phase == PHASE_RUNNING))
            return true;
    }
    return watch->look.step.is_open || is_between_runs(watch);
}

static void update(struct watch *watch)
{
    bool had_step = watch->look.step.is_open;
    if (!had_step) {
        struct collection stored = {0};
        watch->is_whole = show_read(&stored, watch->operand, UNKNOWN_INT, true);
        /* A controller that is restarting has no jobs to tell of. */
        if (stored.count) {
            collection_free(&watch->stored);
            watch->stored = stored;
        } else {
            collection_free(&stored);
        }
    }
    collection_free(&watch->shown);
    look_into(&watch->look, &watch->stored, &watch->shown);
    watch->keeps_frame =
        watch->look.is_ending || watch->look.keeps_last || (had_step && !watch->look.change_count);
    if (!watch->look.has_left_slurm && !is_between_runs(watch) && (had_step || watch->is_whole))
        watch->last_in_slurm_at = now_ms();
    watch->pause_ms = had_step
                          ? FIRST_PAUSE_MS
                          : min(LONGEST_PAUSE_MS, max(FIRST_PAUSE_MS, watch->pause_ms * 5 / 4));
}

/* The formats print on stdout, which glibc lets a program replace. */
static void compose_frame(struct watch *watch, struct text_stream *frame)
{
    if (terminal_columns())
        prose_set_columns(terminal_columns());
    FILE *real = stdout;
    stdout = text_stream_open(frame);
    struct prose lack = show_lack(&watch->look);
    if (watch->look.is_spaced)
        prose_add(&lack,
                  "%sThis is renewed only about twice a minute, since a lasting step would "
                  "change which nodes the job's own steps get.",
                  *lack.text ? " " : "");
    prose_write(stdout, "", "", lack.text);
    fputs(*lack.text ? "\n" : "", stdout);
    show_print(&text_format, &(struct document){0}, &watch->shown, &watch->look);
    stdout = real;
    text_stream_close(frame);
}

/* A pipe gets a frame only if it says something new. */
static void show_frame(struct watch *watch)
{
    struct text_stream frame = watch->frame;
    if (!watch->keeps_frame || !frame.text)
        compose_frame(watch, &watch->frame);
    if (watch->has_screen)
        screen_draw(watch->frame.text);
    else if (!text_is(watch->frame.text, frame.text))
        printf("%s\n", watch->frame.text);
    if (frame.text != watch->frame.text)
        text_stream_free(&frame);
}

/* False if the output has no reader any more. */
static bool show_for_a_while(struct watch *watch)
{
    int64_t until = now_ms() + (watch->look.step.is_open ? FRAME_MS : watch->pause_ms);
    do
        show_frame(watch);
    while (watch->has_screen && screen_await_damage(until));
    return fflush(stdout) == 0 && !ferror(stdout) &&
           poll(&(struct pollfd){STDOUT_FILENO, 0, 0}, 1, ms_until(until)) <= 0;
}

static enum exit_status watch_job(const struct invocation *invocation)
{
    if (invocation->operand_count != 1)
        return usage_error(&watch_command, "name one job to watch, or \"last\"");
    slurm_scan_allow(NULL);
    struct watch watch = {
        .operand = *invocation->operands, .look.goes_on = true, .last_in_slurm_at = now_ms()};
    update(&watch);
    bool is_read = watch.stored.count;
    if (is_read && text_is(watch.operand, "last")) {
        const struct run *run = collection_at(&watch.stored, 0);
        watch.last = run_label(
            &(struct run){.job_id = run->array_job_id.known ? run->array_job_id : run->job_id});
        watch.operand = watch.last.text;
    }
    if (goes_on(&watch)) {
        watch.has_screen = screen_open();
        messages_mute(true);
        while (goes_on(&watch) && (is_read = show_for_a_while(&watch)))
            update(&watch);
        messages_mute(false);
        screen_close();
        if (!watch.is_whole)
            print_error("job %s can no longer be read in full; this is the last that was known",
                        watch.operand);
    }
    look_end(&watch.look);
    if (is_read)
        show_print(&text_format, &(struct document){0}, &watch.stored, NULL);
    text_stream_free(&watch.frame);
    collection_free(&watch.stored);
    collection_free(&watch.shown);
    return watch.is_whole ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command watch_command = {
    .name = "watch",
    .summary = "what a job is doing, redrawn until it ends",
    .operands = "JOB",
    .description =
        "Waits for the job to start, shows it as \"show --now\" does every two seconds,\n"
        "and ends with its receipt. Ctrl-C stops watching, and leaves the job alone.\n",
    .examples = "  sreceipt watch 123\n"
                "  sreceipt watch last\n",
    .run = watch_job,
};
