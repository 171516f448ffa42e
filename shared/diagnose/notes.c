#include "shared/diagnose/notes.h"

#include <inttypes.h>

#include "shared/diagnose/traits.h"
#include "shared/run/waste.h"
#include "shared/text/human.h"

/* Risks and gaps in the figures come before any waste. */
#define URGENT 1e30

struct subject {
    const struct run *run;
    const struct policy *policy;
    struct waste waste;
};

static struct inert_text inert(const char *text)
{
    return human_text(text, CHARSET_ASCII, 60);
}

static bool missing_nodes(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    note->cost = 3 * URGENT;
    prose_add(&note->prose, "No figures %sfrom %zu of the %" PRId64 " nodes",
              run->phase == PHASE_RUNNING ? "yet " : "", run->missing_count, run->nodes.value);
    if (run->missing_nodes)
        prose_add(&note->prose, " (%s)", inert(run->missing_nodes).text);
    prose_add(&note->prose, ". The usage shown leaves them out.");
    return run->missing_count > 0;
}

static bool figures_stop_early(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    note->cost = 3 * URGENT;
    for (size_t i = 0; run->ending == ENDING_CONTROLLER && i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        if (!run->per_node[i].finished && usage_is_measured(node)) {
            prose_add(&note->prose,
                      "The figures of %s stop %s into the run: the job used at least this much.",
                      inert(node->node).text,
                      human_duration(max(0, node->measured_at.value - run->start_at.value)).text);
            return true;
        }
    }
    return false;
}

static bool near_memory_limit(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    if (!trait_nears_memory_limit(run) || run_was_killed_for_memory(run))
        return false;
    note->cost = 2 * URGENT;
    if (run->approximate)
        prose_add(&note->prose,
                  "Memory %s its limit, perhaps with file cache, which is harmless. "
                  "This capture cannot tell the two apart.",
                  run->mem_efficiency.value >= 0.98 ? "reached" : "came close to");
    else
        prose_add(&note->prose,
                  "Memory came to %s of its limit: a slightly larger run would be killed.",
                  human_percent(run->mem_efficiency.value).text);
    return run->approximate || run->mem_efficiency.value <= 1.02;
}

static bool near_time_limit(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    if (!trait_nears_time_limit(run) || run_is(run, "TIMEOUT") || run->phase == PHASE_SILENT)
        return false;
    note->cost = URGENT;
    prose_add(&note->prose, "It used %s of its time limit: a slightly slower run would be killed.",
              human_percent((double)run->elapsed_s.value / (double)run->time_limit_s.value).text);
    return true;
}

static bool looks_like_gpus(const char *name)
{
    static const char *const words[] = {"gpu",  "a100", "h100", "h200",  "v100",
                                        "p100", "l40",  "rtx",  "mi250", "mi300"};
    for (size_t i = 0; name && i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]) && !strcasestr(name, "nogpu"))
            return true;
    return false;
}

/* This is a likely mistake rather than waste, so it is said of short runs too. */
static bool no_gpu_requested(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    if (int_or(run->gpus, 1) != 0 || !looks_like_gpus(run->partition))
        return false;
    note->cost = URGENT;
    prose_add(&note->prose,
              "No GPU was requested%s, though %s looks like a GPU partition. If the job needs one, "
              "add --gres=gpu:1. If not, a CPU partition leaves these nodes to GPU jobs.",
              run->request.gpus.known ? " (gpu:0)" : "", inert(run->partition).text);
    return true;
}

static bool idle_gpus(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    struct gpu_census gpus = trait_gpus(run);
    if (!gpus.idle || !trait_is_long(run, subject->policy) || !subject->policy->gpu_low_percent)
        return false;
    double hours = (double)gpus.idle * (double)run->elapsed_s.value / 3600;
    note->cost = hours * WASTE_GPU_WEIGHT;
    if (gpus.idle == run->gpus.value)
        prose_add(&note->prose, "The GPU%s never used", gpus.idle == 1 ? " was" : "s were");
    else
        prose_add(&note->prose, "%" PRId64 " of the %" PRId64 " GPUs %s never used", gpus.idle,
                  run->gpus.value, gpus.idle == 1 ? "was" : "were");
    prose_add(&note->prose, ": %s GPU-hours wasted. Check that the program %s.",
              human_amount(hours).text,
              gpus.idle == run->gpus.value ? "was built for GPUs and finds them"
                                           : "can use more than one");
    return true;
}

static bool slow_gpus(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    struct gpu_census gpus = trait_gpus(run);
    int64_t low_percent = subject->policy->gpu_low_percent;
    if (!trait_is_long(run, subject->policy) || !gpus.watched || gpus.idle || !low_percent)
        return false;
    note->cost = subject->waste.gpu.wasted.value * WASTE_GPU_WEIGHT;
    prose_add(&note->prose, "The GPU%s busy only %s of the time: %s GPU-hours wasted. ",
              gpus.watched > 1 ? "s were" : " was", human_percent(run->gpu_utilisation.value).text,
              human_amount(subject->waste.gpu.wasted.value).text);
    if (trait_starves_gpus(run)) {
        note->id = "starved-gpu";
        prose_add(&note->prose, "The CPUs were flat out, and probably could not keep up: try more "
                                "CPUs and data-loading workers.");
        return true;
    }
    prose_add(&note->prose, "Larger batches or faster input may help.");
    return run->gpu_utilisation.value * 100 < (double)low_percent;
}

struct balance {
    size_t idle_count;
    const struct node_usage *busiest, *laziest;
};

static double load_of(const struct node_usage *node)
{
    return (double)node->cpu_us.value / (double)max(1, int_or(node->cpus, 1));
}

static struct balance balance_of(const struct run *run)
{
    struct balance balance = {0};
    if (run->per_node_count < 2 || !run->cpu_us.known || !run->complete)
        return balance;
    balance.busiest = balance.laziest = &run->per_node[0].usage;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        balance.idle_count += node->cpu_us.value < run->elapsed_s.value * USEC_PER_SEC / 50;
        balance.busiest = load_of(node) > load_of(balance.busiest) ? node : balance.busiest;
        balance.laziest = load_of(node) < load_of(balance.laziest) ? node : balance.laziest;
    }
    balance.idle_count *= balance.idle_count < run->per_node_count;
    return balance;
}

static bool uneven_nodes(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    struct balance balance = balance_of(run);
    if (!balance.busiest || !trait_is_long(run, subject->policy) ||
        !subject->policy->cpu_low_percent)
        return false;
    note->cost = subject->waste.cpu.wasted.value;
    double full = (double)run->elapsed_s.value * (double)USEC_PER_SEC;
    if (balance.idle_count)
        prose_add(&note->prose,
                  "%zu of the %zu nodes (%s%s) did no work: %s CPU-hours wasted. Only programs "
                  "started with srun or mpirun reach the other nodes.",
                  balance.idle_count, run->per_node_count, balance.idle_count > 1 ? "such as " : "",
                  inert(balance.laziest->node).text, human_amount(note->cost).text);
    else if (load_of(balance.busiest) > full / 4 &&
             load_of(balance.laziest) < load_of(balance.busiest) / 2)
        prose_add(
            &note->prose,
            "The work was uneven: %s was %s busy and %s only %s (%s CPU-hours wasted).",
            inert(balance.busiest->node).text, human_percent(load_of(balance.busiest) / full).text,
            inert(balance.laziest->node).text, human_percent(load_of(balance.laziest) / full).text,
            human_amount(note->cost).text);
    return *note->prose.text;
}

static bool low_cpu_use(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    if (!trait_wastes_cpus(run, subject->policy) || uneven_nodes(&(struct note){0}, subject))
        return false;
    note->cost = subject->waste.cpu.wasted.value;
    if (trait_is_serial(run)) {
        note->id = "serial";
        prose_add(&note->prose,
                  "It ran on about one of its %" PRId64 " CPUs: %s CPU-hours wasted. The "
                  "program is serial, or must be told how many threads to use.",
                  run->cpus.value, human_amount(note->cost).text);
    } else {
        prose_add(&note->prose,
                  "On average %s of its %" PRId64 " CPUs were busy: %s CPU-hours wasted.",
                  human_amount(run->cpu_efficiency.value * (double)run->cpus.value).text,
                  run->cpus.value, human_amount(note->cost).text);
    }
    return true;
}

static bool stalled(struct note *note, const struct subject *subject, bool on_memory)
{
    const struct run *run = subject->run;
    int64_t longest = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        longest = max(longest, on_memory ? node->mem_stall_us.value : node->io_stall_us.value);
    }
    if (!trait_is_long(run, subject->policy))
        return false;
    double share = (double)longest / (double)USEC_PER_SEC / (double)run->elapsed_s.value;
    note->cost = share * subject->waste.cpu.allocated.value;
    prose_add(&note->prose, "For %s of the run, some of it was waiting for %s.",
              human_percent(share < 1 ? share : 1).text,
              on_memory ? "memory to be freed or read back. More memory may make it faster"
                        : "storage. Fewer, larger files or a local disk may make it faster");
    return share >= (on_memory ? 0.1 : 0.25);
}

static bool stalled_on_memory(struct note *note, const struct subject *subject)
{
    return stalled(note, subject, true);
}

static bool stalled_on_io(struct note *note, const struct subject *subject)
{
    return stalled(note, subject, false);
}

static bool spare_memory(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    note->cost = subject->waste.mem.wasted.value * WASTE_GIB_WEIGHT;
    prose_add(&note->prose, "It used %s%s of its memory: %s GiB-hours were held for nothing.",
              run->approximate ? "about " : "", human_percent(run->mem_efficiency.value).text,
              human_amount(subject->waste.mem.wasted.value).text);
    return trait_wastes_memory(run, subject->policy);
}

static bool spare_time(struct note *note, const struct subject *subject)
{
    const struct run *run = subject->run;
    if (!trait_wastes_time(run, subject->policy))
        return false;
    prose_add(&note->prose,
              "It needed %s of its time limit. Jobs with shorter limits often start sooner.",
              human_percent((double)run->elapsed_s.value / (double)run->time_limit_s.value).text);
    return true;
}

static const struct rule {
    const char *id;
    bool (*applies)(struct note *note, const struct subject *subject);
} rules[] = {
    {"missing-nodes", missing_nodes},
    {"figures-stop-early", figures_stop_early},
    {"near-memory-limit", near_memory_limit},
    {"near-time-limit", near_time_limit},
    {"no-gpu-requested", no_gpu_requested},
    {"idle-gpu", idle_gpus},
    {"low-gpu", slow_gpus},
    {"uneven-nodes", uneven_nodes},
    {"low-cpu", low_cpu_use},
    {"memory-stall", stalled_on_memory},
    {"io-stall", stalled_on_io},
    {"spare-memory", spare_memory},
    {"spare-time", spare_time},
};

static void insert(struct notes *notes, const struct note *note)
{
    size_t place = notes->count;
    notes->count += notes->count < NOTES_MAX;
    for (; place > 0 && notes->items[place - 1].cost < note->cost; place--)
        if (place < NOTES_MAX)
            notes->items[place] = notes->items[place - 1];
    if (place < NOTES_MAX)
        notes->items[place] = *note;
}

void notes_of(struct notes *notes, const struct run *run, const struct policy *policy)
{
    struct subject subject = {run, policy, waste_of(run)};
    notes->count = 0;
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        struct note note = {.id = rule->id};
        if (rule->applies(&note, &subject))
            insert(notes, &note);
    }
}
