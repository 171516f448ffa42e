#include <inttypes.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/env/terminal.h"
#include "cli/env/users.h"
#include "cli/formats/html.h"
#include "cli/formats/run_json.h"
#include "cli/formats/seff.h"
#include "cli/options/command.h"
#include "cli/read/collection.h"
#include "cli/view/array_summary.h"
#include "cli/view/detail.h"

enum {
    SHOW_JSON,
    SHOW_SEFF,
    SHOW_HTML,
    SHOW_ALL,
    SHOW_USER
};

static const struct command_option options[] = {
    {"json", NULL, "print JSON", 0},
    {"seff", NULL, "print the layout of seff", 0},
    {"html", NULL, "print a page with charts", 0},
    {"all", NULL, "every task of an array, and every node and step", 'a'},
    {"user", "USER", "look for the job among this user's", 'u'},
};

struct printer {
    const char *const *options;
    struct json_output json;
    size_t count;
};

static struct receipt_style style_for(const struct run *run, const struct printer *printer)
{
    const char *texts[] = {run->name, run->user, run->account, run->partition, run->node_list};
    struct receipt_style style = {
        .policy = &site()->settings.policy,
        .blocks = terminal_utf8(),
        .colour = !printer->options[SHOW_HTML] && terminal_colour(),
        .now = time(NULL),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (terminal_charset_for(texts[i]) == CHARSET_UTF8)
            style.charset = CHARSET_UTF8;
    return style;
}

static void separate(struct printer *printer, const struct run *run)
{
    if (printer->options[SHOW_HTML] && !printer->count)
        html_begin(run);
    else if (printer->count && !printer->options[SHOW_HTML] && !printer->options[SHOW_JSON])
        fputs(printer->options[SHOW_SEFF] ? "\n" : "\n\n", stdout);
    printer->count++;
}

static void print_run(struct printer *printer, const struct run *run)
{
    struct receipt_style style = style_for(run, printer);
    bool all = printer->options[SHOW_ALL];
    separate(printer, run);
    if (printer->options[SHOW_JSON]) {
        json_output_add(&printer->json, run_json(run, RUN_FULL));
    } else if (printer->options[SHOW_SEFF]) {
        seff_print(run);
    } else if (printer->options[SHOW_HTML]) {
        html_run(run, &style, all);
    } else {
        receipt_write_figures(stdout, run, &style);
        detail_print_timeline(run, &style);
        detail_print_tables(run, FORMAT_TEXT, all);
        receipt_write_notes(stdout, run, &style);
    }
}

static bool is_rerun(const struct run *earlier, const struct run *later)
{
    return earlier->job_id.known && earlier->job_id.value == later->job_id.value &&
           earlier->uid.value == later->uid.value && later->restart.value > earlier->restart.value;
}

static void print_total(const struct run *const runs[], size_t count)
{
    maybe_int elapsed_s = UNKNOWN_INT, cpu_us = UNKNOWN_INT;
    bool all_measured = true;
    for (size_t i = 0; i < count; i++) {
        elapsed_s = maybe_add(elapsed_s, runs[i]->elapsed_s);
        cpu_us = maybe_add(cpu_us, runs[i]->cpu_us);
        all_measured &= runs[i]->cpu_us.known;
    }
    printf("\nAll %zu runs of job %s: %s", count, run_label(runs[0]).text,
           human_duration(elapsed_s.value).text);
    if (cpu_us.known)
        printf(", and %s%s of CPU time", all_measured ? "" : "at least ",
               human_cpu_time(min(cpu_us.value, UNITS_MAX)).text);
    puts(".");
}

/* Returns how many of the runs it has dealt with. */
static size_t print_job(struct printer *printer, const struct run *runs[], size_t count)
{
    const char *const *chosen = printer->options;
    bool for_people = !chosen[SHOW_JSON] && !chosen[SHOW_SEFF];
    size_t extent = for_people && !chosen[SHOW_ALL] ? array_extent(runs, count) : 0;
    if (extent) {
        struct receipt_style style = style_for(runs[0], printer);
        separate(printer, runs[0]);
        if (chosen[SHOW_HTML])
            html_array(runs, extent, &style);
        else
            array_summary_write(stdout, runs, extent, &style);
        return extent;
    }
    for (extent = 1; extent < count && is_rerun(runs[extent - 1], runs[extent]);)
        extent++;
    /* seff knows only a job's last run. */
    for (size_t i = chosen[SHOW_SEFF] ? extent - 1 : 0; i < extent; i++)
        print_run(printer, runs[i]);
    if (extent > 1 && for_people && !chosen[SHOW_HTML])
        print_total(runs, extent);
    return extent;
}

static enum exit_status show(const struct invocation *invocation)
{
    const char *const *chosen = invocation->options;
    maybe_int owner = chosen[SHOW_USER] ? user_id(chosen[SHOW_USER]) : UNKNOWN_INT;
    if (!invocation->operand_count)
        return usage_error(&show_command, "name a job, file or folder to show");
    if (!!chosen[SHOW_JSON] + !!chosen[SHOW_SEFF] + !!chosen[SHOW_HTML] > 1)
        return usage_error(&show_command, "choose one of --json, --seff and --html");
    if (chosen[SHOW_USER] && !owner.known)
        return usage_error(&show_command, "there is no user \"%s\"", chosen[SHOW_USER]);

    struct printer printer = {.options = chosen};
    bool whole = true;
    for (size_t i = 0; i < invocation->operand_count; i++) {
        struct collection collection = {0};
        whole &= collection_read(&collection, invocation->operands[i], owner);
        const struct run **runs = collection_runs(&collection);
        for (size_t done = 0; done < collection.count;)
            done += print_job(&printer, runs + done, collection.count - done);
        arena_free(&collection.arena);
    }
    if (chosen[SHOW_JSON])
        json_output_end(&printer.json);
    if (chosen[SHOW_HTML] && printer.count)
        html_end();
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
    .examples = "  sreceipt 123\n"
                "  sreceipt --html 123 >123.html\n"
                "  scontrol show job 123 | sreceipt -\n",
    .run = show,
};
