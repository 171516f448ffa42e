/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/commands/show.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/env/rights.h"
#include "cli/env/users.h"
#include "cli/formats/formats.h"
#include "cli/options/command.h"
#include "cli/read/collection.h"
#include "cli/read/slurm_scan.h"
#include "cli/view/array.h"
#include "shared/core/util/child.h"
#include "shared/user/diagnose/log_quote.h"

#define LOG_PATIENCE_MS 5000

enum {
    SHOW_ALL,
    SHOW_NOW,
    SHOW_USER,
    SHOW_ME,
    SHOW_SACCT,
};

static const struct command_option options[] = {
    {"all", NULL, "every task, node, step, program and figure", 'a'},
    {"now", NULL, "ask a running job's nodes for this moment's figures", 0},
    {"user", "USER", "look for the job among this user's", 'u'},
    {"me", NULL, "look for it only among your own", 0},
    SACCT_OPTION,
};

static bool is_rerun(const struct run *earlier, const struct run *later)
{
    return earlier->job_id.known && earlier->job_id.value == later->job_id.value &&
           earlier->uid.value == later->uid.value &&
           later->restart.value > earlier->restart.value &&
           run_compare_clusters(earlier, later) == 0;
}

/* Prints the first job among the runs. Returns how many of them were that job's. */
static size_t print_job(const struct format *format, struct document *document,
                        const struct run *runs[], size_t count)
{
    size_t extent = format->print_array && !document->all ? array_extent(runs, count) : 0;
    if (extent) {
        format->print_array(document, runs, extent);
        document->count++;
        return extent;
    }
    for (extent = 1; extent < count && is_rerun(runs[extent - 1], runs[extent]);)
        extent++;
    bool only_last = format->last_run_only || (format->print_reruns && !document->all);
    for (size_t i = only_last ? extent - 1 : 0; i < extent; i++) {
        format->print_run(document, runs[i]);
        document->count++;
    }
    if (extent > 1 && format->print_reruns)
        format->print_reruns(runs, extent);
    return extent;
}

struct quoting {
    struct collection *collection;
    bool summarises_arrays;
};

/* For each run it writes its progress, two digits and four texts, which each end with a NUL. The
 * summary of an array quotes one task for each cause, so the others' logs stay unopened. */
static bool write_quotes(const void *argument)
{
    const struct quoting *quoting = argument;
    struct collection *collection = quoting->collection;
    maybe_int quoted_array[CAUSE_COUNT] = {0};
    for (size_t i = 0; i < collection->count; i++) {
        struct run *run = collection->items[i].run;
        maybe_int *quoted = &quoted_array[run->cause];
        if (!quoting->summarises_arrays || !quoted->known ||
            quoted->value != int_or(run->array_job_id, -1))
            log_quote(run, &collection->arena);
        *quoted = run->array_job_id;
        file_write(child_output_fd(), (const char *)&run->logged_cause.progress,
                   sizeof(struct log_progress));
        dprintf(child_output_fd(), "%d%d%s%c%s%c%s%c%s%c", run->cause_line_is_echo,
                run->log_is_gone, run->cause_line ? run->cause_line : "", 0,
                run->last_line ? run->last_line : "", 0, run->last_lines ? run->last_lines : "", 0,
                run->quoted_path ? run->quoted_path : "", 0);
    }
    return true;
}

static void read_quotes(struct collection *collection, const char *at, const char *end)
{
    for (size_t i = 0;
         i < collection->count && (size_t)(end - at) > sizeof(struct log_progress) + 2; i++) {
        struct run *run = collection->items[i].run;
        memcpy(&run->logged_cause.progress, at, sizeof(struct log_progress));
        at += sizeof(struct log_progress);
        run->cause_line_is_echo = *at++ == '1';
        run->log_is_gone = *at++ == '1';
        const char **texts[] = {&run->cause_line, &run->last_line, &run->last_lines,
                                &run->quoted_path};
        for (size_t n = 0; n < COUNT_OF(texts) && memchr(at, '\0', (size_t)(end - at)); n++) {
            *texts[n] = *at ? arena_printf(&collection->arena, "%s", at) : NULL;
            at += strlen(at) + 1;
        }
    }
}

/* A log's filesystem may hang, and be the very reason why the job failed. */
static void quote_causes(struct collection *collection, bool summarises_arrays)
{
    size_t first = 0;
    while (first < collection->count && !log_may_be_quoted(collection->items[first].run))
        first++;
    if (first == collection->count)
        return;
    struct child child = {0};
    child_start(&child,
                &(struct child_work){write_quotes, &(struct quoting){collection, summarises_arrays},
                                     .errors = CHILD_ERRORS_DROPPED, .max_output_bytes = GIB});
    while (child.pid && child_listen(&child, now_ms() + LOG_PATIENCE_MS))
        continue;
    if (child.pid)
        print_error("a log's filesystem does not answer, so the log is not quoted");
    if (child.output.length)
        read_quotes(collection, child.output.bytes, child.output.bytes + child.output.length);
    child_discard(&child);
}

bool show_read(struct collection *collection, const char *operand, maybe_int owner,
               bool summarises_arrays)
{
    bool whole = collection_read(collection, operand, owner);
    collection_add_unstarted(collection, summarises_arrays && !strchr(operand, '_'));
    return whole;
}

void show_print(const struct format *format, struct document *document,
                struct collection *collection, const struct look *look)
{
    if (caller_uid() != 0)
        quote_causes(collection, format->print_array && !document->all);
    const struct run **runs = collection_runs(collection);
    struct last_minute minute;
    if (look && look->change_count) {
        last_minute_of(&minute, runs[collection->count - 1], look);
        document->last_minute = &minute;
    }
    document->names_clusters = runs_span_clusters(runs, collection->count);
    for (size_t done = 0; done < collection->count;)
        done += print_job(format, document, runs + done, collection->count - done);
    document->last_minute = NULL;
}

struct prose show_lack(const struct look *look)
{
    struct prose lack = {""};
    if (*look->lack.text)
        prose_add(&lack, "%s figures are from the last checkpoint: %s.",
                  look->change_count ? "Some" : "The",
                  human_text(look->lack.text, CHARSET_ASCII, 400).text);
    return lack;
}

/* False if something could not be read. */
static bool show_operand(const struct format *format, struct document *document,
                         const char *operand, maybe_int owner)
{
    struct collection stored = {0}, fresh = {0};
    bool whole = show_read(&stored, operand, owner, format->print_array && !document->all);
    if (document->now) {
        struct look look = {0};
        look_into(&look, &stored, &fresh);
        if (*look.lack.text)
            print_error("%s", show_lack(&look).text);
        show_print(format, document, &fresh, &look);
    } else {
        show_print(format, document, &stored, NULL);
    }
    arena_free(&stored.arena);
    arena_free(&fresh.arena);
    return whole;
}

static enum exit_status show(const struct invocation *invocation)
{
    const char *const *chosen = invocation->options;
    const struct format *format = invocation->format;
    maybe_int owner = chosen[SHOW_ME] ? known_int(caller_uid()) : UNKNOWN_INT;
    if (chosen[SHOW_USER])
        owner = user_id(chosen[SHOW_USER]);
    if (chosen[SHOW_USER] && !owner.known)
        return usage_error(&show_command, "there is no user \"%s\"", chosen[SHOW_USER]);
    const char *own_job = invocation->operand_count ? NULL : getenv("SLURM_JOB_ID");
    if (!invocation->operand_count && !units_parse_count(own_job).known)
        return usage_error(&show_command, "name a job, file or folder to show, or \"last\"");

    slurm_scan_allow(chosen[SHOW_SACCT]);
    struct document document = {.all = chosen[SHOW_ALL], .now = chosen[SHOW_NOW]};
    bool whole = !own_job || show_operand(format, &document, own_job, owner);
    for (size_t i = 0; i < invocation->operand_count; i++)
        whole &= show_operand(format, &document, invocation->operands[i], owner);
    if (format->end_document)
        format->end_document(&document);
    return whole ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command show_command = {
    .name = "show",
    .summary = "the receipt of a job, or of the captures in a file or folder",
    .operands = "JOB|FILE|DIR|-...",
    .description = "Prints how each job ended, what it asked for and used, and what to change.\n"
                   "A JOB is 123, 123_4, 123+1 or slurm-123.out; an array gets one summary.\n"
                   "A FILE holds captures, or the output of \"scontrol show job\".\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes_format = format_prints_runs,
    .examples = "  sreceipt 123\n"
                "  sreceipt --now 123\n"
                "  sreceipt --html 123 >123.html\n"
                "  scontrol show job 123 | sreceipt -\n",
    .run = show,
};
