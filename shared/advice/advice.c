#include "shared/advice/advice.h"

#include <inttypes.h>

#include "shared/diagnose/traits.h"
#include "shared/text/human.h"

#define MEMORY_FLOOR (32 * MIB)
#define TIME_FLOOR_S 120
/* A request is left alone unless this much of it would go. */
#define WORTH_LOWERING_PERCENT 5

struct adviser {
    struct advice *advice;
    const struct run *model;
    const struct policy *policy;
    /* What a request for memory is multiplied by on the node that has least, now and as advised. */
    int64_t cpus_now, cpus_next;
    int64_t gpus_now, gpus_next;
};

static int64_t divide_up(int64_t amount, int64_t divisor)
{
    return (amount + divisor - 1) / divisor;
}

static int64_t round_up(int64_t amount, int64_t step)
{
    return divide_up(amount, step) * step;
}

bool suggestion_is_change(const struct suggestion *suggestion)
{
    return strcmp(suggestion->now.text, suggestion->next.text) != 0;
}

static struct sbatch_option option(const char *name, const char *value)
{
    struct sbatch_option result;
    snprintf(result.text, sizeof result.text, "--%s=%s", name, value);
    return result;
}

static struct sbatch_option count_option(const char *name, int64_t count)
{
    struct short_text digits;
    snprintf(digits.text, sizeof digits.text, "%" PRId64, count);
    return option(name, digits.text);
}

static void explain_no_witness(struct prose *reason, const struct need *need)
{
    prose_add(reason, need->max_used.known
                          ? "no run was measured to a successful end, so nothing is lowered"
                          : "use was not measured");
}

/* Rounding adds at most a sixteenth. */
static int64_t round_mebibytes(int64_t mebibytes)
{
    int64_t step = 1;
    while (step * 32 <= mebibytes)
        step *= 2;
    return round_up(mebibytes, step);
}

static int64_t round_minutes(int64_t minutes)
{
    return round_up(minutes, minutes <= 15 ? 1 : minutes <= 60 ? 5 : minutes <= 360 ? 15 : 60);
}

static void advise_time(const struct adviser *adviser)
{
    const struct need *need = &adviser->advice->evidence.time;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_TIME];
    int64_t limit = int_or(adviser->model->time_limit_s, INT64_MAX / 100), wanted = limit;
    /* Bursts that no longer fit the advised CPUs can at worst double the time. */
    bool slower = adviser->cpus_next < adviser->cpus_now &&
                  adviser->advice->evidence.cpu_burst > adviser->cpus_next * 1200;
    int64_t longest = need->max_used.value, roomy = longest * (slower ? 5 : 3) / 2 + TIME_FLOOR_S;
    bool tight = longest * (slower ? 20 : 10) >= limit * 9;
    if (adviser->model->time_limit_s.known)
        suggestion->now = option("time", units_slurm_duration(limit).text);
    if (need->fatal.known && !need->outgrown) {
        wanted = max(max(2 * need->fatal.value, roomy), int_or(adviser->model->time_limit_s, 0));
        prose_add(&suggestion->reason, "a run was killed at %s, and how long it needs is not known",
                  human_duration(need->fatal.value).text);
    } else if (need->witnesses || tight) {
        bool may_lower = !adviser->policy || trait_wastes_time(adviser->model, adviser->policy);
        roomy = max(roomy, need->fatal.value + need->fatal.value / 2);
        if (tight || (may_lower && roomy * 100 < limit * 80))
            wanted = roomy;
        prose_add(&suggestion->reason, "the longest run took %s%s", human_duration(longest).text,
                  slower ? ", and its bursts will be slower on fewer CPUs" : "");
    } else {
        explain_no_witness(&suggestion->reason, need);
    }
    suggestion->next =
        wanted == limit
            ? suggestion->now
            : option("time", units_slurm_duration(60 * round_minutes(divide_up(wanted, 60))).text);
}

/* A type is kept only if it cannot be more than a word. */
static struct sbatch_option gpu_option(const struct request *request, int64_t count)
{
    static const char *const names[] = {[GPUS_PER_NODE] = "gres=gpu:",
                                        [GPUS_PER_JOB] = "gpus=",
                                        [GPUS_PER_TASK] = "gpus-per-task=",
                                        [GPUS_PER_SOCKET] = "gpus-per-socket="};
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-+";
    const char *type = request->gpu_type;
    bool typed = type && strlen(type) < 48 && !type[strspn(type, plain)];
    struct sbatch_option result = {""};
    if (count)
        snprintf(result.text, sizeof result.text, "--%s%s%s%" PRId64, names[request->gpu_form],
                 typed ? type : "", typed ? ":" : "", count);
    return result;
}

static void advise_gpus(struct adviser *adviser)
{
    const struct run *model = adviser->model;
    const struct request *request = &model->request;
    const struct need *need = &adviser->advice->evidence.gpus;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_GPUS];
    if (!int_or(request->gpus, 0))
        return;
    suggestion->next = suggestion->now = gpu_option(request, request->gpus.value);
    if (!need->witnesses) {
        explain_no_witness(&suggestion->reason, need);
        return;
    }
    int64_t used = need->max_used.value;
    if (used)
        prose_add(&suggestion->reason, "at most %" PRId64 " did any work on a node", used);
    else
        prose_add(&suggestion->reason,
                  "none did any work; if one should have, mend the program instead");
    bool per_node = request->gpu_form == GPUS_PER_NODE ||
                    (request->gpu_form == GPUS_PER_JOB && int_or(model->nodes, 0) == 1);
    const struct policy *policy = adviser->policy;
    if (!per_node || used >= request->gpus.value || request->cpus_per_gpu.known ||
        (policy && !(trait_is_long(model, policy) && policy->gpu_low_percent)))
        return;
    suggestion->next = gpu_option(request, used);
    adviser->gpus_next = used;
}

/* The option that sets how many CPUs a node gives, and how many times the node grants it. */
struct cpu_form {
    const char *name;
    int64_t value;
    int64_t times;
    bool sets_tasks;
};

static struct cpu_form cpu_form_of(const struct adviser *adviser)
{
    const struct request *request = &adviser->model->request;
    int64_t nodes = max(1, int_or(adviser->model->nodes, 1)),
            per_task = int_or(request->cpus_per_task, 1);
    int64_t tasks = max(1, int_or(request->tasks_per_node, int_or(request->tasks, 1) / nodes));
    if (int_or(request->cpus_per_gpu, 0) > 0)
        return (struct cpu_form){"cpus-per-gpu", request->cpus_per_gpu.value, adviser->gpus_now,
                                 false};
    if (per_task > 1 || tasks == 1)
        return (struct cpu_form){"cpus-per-task", max(1, per_task), tasks, false};
    return (struct cpu_form){request->tasks_per_node.known ? "ntasks-per-node" : "ntasks",
                             request->tasks_per_node.known ? tasks : request->tasks.value, 1, true};
}

/* Fewer tasks can break a program that expects them, so only a serial one loses any. */
static void advise_cpus(struct adviser *adviser)
{
    const struct evidence *evidence = &adviser->advice->evidence;
    const struct run *model = adviser->model;
    const struct policy *policy = adviser->policy;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_CPUS];
    struct cpu_form form = cpu_form_of(adviser);
    suggestion->next = suggestion->now = count_option(form.name, form.value);
    if (!evidence->cpus.witnesses) {
        if (evidence->succeeded && evidence->cpus.max_used.known)
            prose_add(&suggestion->reason, "no run shows for long enough how many were busy");
        else
            explain_no_witness(&suggestion->reason, &evidence->cpus);
        return;
    }
    int64_t busy = evidence->cpus.max_used.value, threads = trait_threads(model);
    int64_t wanted =
        round_up(divide_up(max(1, divide_up(busy - 200, 1000)) * threads, form.times), threads);
    prose_add(&suggestion->reason, "at most %s kept busy on a node",
              human_amount((double)busy / 1000).text);
    if (evidence->starved && !form.sets_tasks && (!policy || trait_is_long(model, policy))) {
        wanted = 2 * form.value;
        prose_add(&suggestion->reason, ", while the GPUs seem to have waited for them");
    } else if (wanted >= form.value || (form.sets_tasks && !evidence->serial) ||
               model->request.whole_node || (policy && !trait_wastes_cpus(model, policy))) {
        return;
    }
    wanted = form.sets_tasks ? 1 : wanted;
    suggestion->next = count_option(form.name, wanted);
    adviser->cpus_next = wanted * form.times;
}

/* The bytes that the node with least should have; `has` to leave them. */
static int64_t memory_wanted(const struct adviser *adviser, int64_t has, struct prose *reason)
{
    const struct evidence *evidence = &adviser->advice->evidence;
    const struct need *need = &evidence->memory;
    int64_t peak = need->max_used.value, roomy = peak + peak / 5 + MEMORY_FLOOR;
    if (need->fatal.known && !need->outgrown) {
        prose_add(reason, "a run was killed with %s on a node, and how much it needs is not known",
                  human_size(need->fatal.value).text);
        return max(has, max(2 * need->fatal.value, roomy));
    }
    bool tight = peak / 9 >= has / 10;
    if (!need->witnesses && !tight) {
        explain_no_witness(reason, need);
        return has;
    }
    prose_add(reason, "the peak on a node was %s%s", evidence->approximate ? "about " : "",
              human_size(peak).text);
    if (tight && evidence->approximate) {
        prose_add(reason, ", perhaps with file cache");
        return has;
    }
    roomy = max(roomy, need->fatal.value + need->fatal.value / 5);
    bool may_lower = !adviser->policy || trait_wastes_memory(adviser->model, adviser->policy);
    bool lower = may_lower && roomy < has / 100 * (100 - WORTH_LOWERING_PERCENT);
    return tight || lower ? roomy : has;
}

static void advise_memory(const struct adviser *adviser)
{
    static const char *const names[] = {
        [MEM_PER_NODE] = "mem", [MEM_PER_CPU] = "mem-per-cpu", [MEM_PER_GPU] = "mem-per-gpu"};
    const struct request *request = &adviser->model->request;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_MEMORY];
    enum mem_form form = request->mem_form;
    if (!request->mem_bytes.known ||
        (trait_has_whole_memory(adviser->model) && !adviser->advice->evidence.memory.fatal.known)) {
        prose_add(&suggestion->reason, form == MEM_UNSTATED
                                           ? "the record does not say what was asked"
                                           : "the job gets all that its nodes have");
        return;
    }
    suggestion->next = suggestion->now =
        option(names[form], units_slurm_size(divide_up(request->mem_bytes.value, MIB)).text);
    int64_t now = form == MEM_PER_CPU   ? adviser->cpus_now
                  : form == MEM_PER_GPU ? adviser->gpus_now
                                        : 1;
    int64_t next = form == MEM_PER_CPU   ? adviser->cpus_next
                   : form == MEM_PER_GPU ? adviser->gpus_next
                                         : 1;
    int64_t has = min(request->mem_bytes.value, UNITS_MAX / now) * now;
    int64_t wanted = memory_wanted(adviser, has, &suggestion->reason);
    if (wanted == has && next == now)
        return;
    int64_t each = divide_up(wanted, max(1, next) * MIB);
    each = wanted == has ? each : round_mebibytes(each);
    if (next > 0 && (next != now || now > 1))
        prose_add(&suggestion->reason, "; this gives %" PRId64 " %s%s %s in all", next,
                  form == MEM_PER_CPU ? "CPU" : "GPU", human_plural(next),
                  human_size(each * next * MIB).text);
    suggestion->next = option(names[next ? form : MEM_PER_NODE], units_slurm_size(each).text);
}

/* With --hint=nomultithread, memory is not counted for every CPU that the job is given. */
static int64_t min_cpus_on_a_node(const struct run *model)
{
    int64_t nodes = max(1, int_or(model->nodes, 1)), fewest = int_or(model->cpus, 1) / nodes;
    int64_t each = model->request.mem_form == MEM_PER_CPU ? model->request.mem_bytes.value : 0;
    if (each && model->mem_alloc_bytes.known)
        fewest = min(fewest, (model->mem_alloc_bytes.value / nodes + each / 2) / each);
    for (size_t i = 0; i < model->per_node_count; i++)
        fewest = min(fewest, int_or(model->per_node[i].usage.cpus, fewest));
    return max(1, fewest);
}

void advice_for(struct advice *advice, const struct run *model, const struct run *const runs[],
                size_t count, const struct policy *policy)
{
    *advice = (struct advice){.evidence = evidence_of(runs, count)};
    struct adviser adviser = {.advice = advice, .model = model, .policy = policy};
    adviser.cpus_next = adviser.cpus_now = min_cpus_on_a_node(model);
    adviser.gpus_next = adviser.gpus_now =
        max(1, int_or(model->gpus, 0) / max(1, int_or(model->nodes, 1)));
    advise_gpus(&adviser);
    advise_cpus(&adviser);
    advise_time(&adviser);
    advise_memory(&adviser);
}
