/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/history/fit.h"

#include "shared/user/advice/rounding.h"

/* In thousandths: the most that a second's sample shows for one busy CPU. */
#define CPU_WITH_NOISE 1100

/* What the history holds beyond its evidence: what was asked for, and how fitted runs fared. */
struct precedent {
    int64_t max_typed_bytes; /* in the submission's form */
    int64_t max_typed_s;
    int64_t max_cpus;
    int64_t max_cpus_per_task; /* as allocated */
    int64_t failed_bytes;
    bool cpus_follow_memory;
    bool fit_failed; /* a fitted run did, and none has succeeded since */
};

static int64_t grants_on_fullest_node(const struct memory_request *request)
{
    const struct shape *shape = &request->shape;
    if (request->form == MEM_PER_CPU)
        return scale(shape->max_tasks_per_node, shape->cpus_per_task, 1);
    return request->form == MEM_PER_GPU ? shape->gpus_per_node : 1;
}

/* `bytes` are in the entry's form. In another form, the answer is what gives a node as much. */
static int64_t in_form_of(const struct memory_request *request, const struct history_entry *entry,
                          int64_t bytes)
{
    if (entry->mem_form.value == request->form)
        return bytes;
    int64_t units = grants_on_fullest_node(request);
    double node_bytes = (double)entry->sample.limit.node_bytes.value;
    if (entry->mem_bytes.value > 0)
        node_bytes *= (double)bytes / (double)entry->mem_bytes.value;
    return (node_bytes < (double)UNITS_MAX ? (int64_t)node_bytes : UNITS_MAX) / max(1, units);
}

static bool has_succeeded_since(const struct work_history *history,
                                const struct history_entry *failed, int64_t using_bytes)
{
    for (size_t i = 0; i < history->count; i++) {
        const struct sample *later = &history->entries[i].sample;
        if (later->succeeded && later->start_at.value >= failed->end_at.value &&
            later->resident.node_bytes.value >= using_bytes)
            return true;
    }
    return false;
}

/* Too little memory does not always end in a kill: a program may check what it has, and srun
 * refuses a step that asks for more than its job. So any failure of a fitted run is put down to
 * the fit, and that size is not tried again unless a success has shown the true need. */
static void note_failed_fit(struct precedent *precedent, const struct work_history *history,
                            const struct history_entry *entry, const struct memory_request *request)
{
    precedent->fit_failed |= !has_succeeded_since(history, entry, 0);
    bool blames_memory = entry->typed_mem_bytes.known && !entry->sample.timed_out;
    if (blames_memory && !has_succeeded_since(history, entry, entry->sample.limit.node_bytes.value))
        precedent->failed_bytes =
            max(precedent->failed_bytes, in_form_of(request, entry, entry->mem_bytes.value));
}

static struct precedent precedent_of(const struct work_history *history,
                                     const struct memory_request *request)
{
    struct precedent precedent = {0};
    for (size_t i = 0; i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        const struct sample *sample = &entry->sample;
        if (entry->failed.known && (entry->typed_mem_bytes.known || entry->typed_time_s.known))
            note_failed_fit(&precedent, history, entry, request);
        precedent.cpus_follow_memory |= entry->cpus_follow_memory.known;
        precedent.max_cpus_per_task =
            max(precedent.max_cpus_per_task, int_or(sample->cpus_per_task, 1));
        if (!sample->succeeded)
            continue;
        int64_t typed_bytes = int_or(entry->typed_mem_bytes, entry->mem_bytes.value);
        int64_t typed_s = int_or(entry->typed_time_s, int_or(sample->time_limit_s, TIME_UNLIMITED));
        int64_t cpus = min(int_or(sample->tasks, 1), INT32_MAX) *
                       min(int_or(sample->cpus_per_task, 1), INT32_MAX);
        precedent.max_typed_bytes =
            max(precedent.max_typed_bytes, in_form_of(request, entry, typed_bytes));
        precedent.max_typed_s = max(precedent.max_typed_s, typed_s);
        precedent.max_cpus = max(precedent.max_cpus, cpus);
    }
    return precedent;
}

/* Whoever asks for more than any earlier run did may know that this input is larger, as a workflow
 * does on a retry. The past use is taken to grow as much as the request has. */
static void grow(maybe_int *figure, int64_t typed, int64_t max_typed)
{
    if (max_typed <= 0 || typed <= max_typed)
        return;
    double grown = (double)figure->value * (double)typed / (double)max_typed;
    figure->value = grown < (double)UNITS_MAX ? (int64_t)grown : UNITS_MAX;
}

static void grow_footprint(struct footprint *footprint, int64_t typed, int64_t max_typed)
{
    grow(&footprint->node_bytes, typed, max_typed);
    grow(&footprint->task_bytes, typed, max_typed);
    grow(&footprint->total_bytes, typed, max_typed);
}

static void grow_memory(struct memory_evidence *memory, int64_t typed, int64_t max_typed)
{
    grow_footprint(&memory->working, typed, max_typed);
    grow_footprint(&memory->resident, typed, max_typed);
    grow_footprint(&memory->steps, typed, max_typed);
    grow(&memory->jvm_bytes, typed, max_typed);
    grow(&memory->process_bytes, typed, max_typed);
    grow(&memory->share_bytes, typed, max_typed);
}

/* `sizing` is for the past use as it was, and `grown` is the request for this job's likely use. */
static void judge(struct fit_verdict *verdict, const struct proposal *proposal,
                  struct sizing sizing, int64_t grown, bool may_warn)
{
    verdict->used = sizing.used;
    verdict->killed = sizing.basis == BASIS_KILLED || sizing.basis == BASIS_THRASHED;
    /* After a kill the rules double the limit, so this request is no more than that limit. */
    bool doomed =
        verdict->killed ? sizing.value >= 2 * verdict->typed : sizing.basis == BASIS_NEAR_LIMIT;
    if (!doomed || !may_warn)
        sizing.value = min(verdict->typed, max(sizing.value, grown));
    bounds_apply(&sizing, proposal);
    verdict->value = sizing.value;
    verdict->why = sizing.why;
    if (sizing.value != verdict->typed)
        verdict->outcome = sizing.value > verdict->typed ? FIT_LIKELY_KILL : FIT_LOWERS;
    else
        verdict->outcome = sizing.why ? FIT_HELD : FIT_NO_SAVING;
}

/* Whether the runs kept more CPUs of a node busy than the job asks for, or may have. */
static bool uses_more_cpus(const struct cpu_evidence *cpus, const struct shape *shape)
{
    int64_t asked = shape->min_tasks_per_node * shape->cpus_per_task;
    return !cpus->burst.known || cpus->burst.value / CPU_WITH_NOISE >= asked;
}

/* A shape has the fewest CPUs and GPUs that the job may get, which is safe for lowering. With whole
 * cores or nodes it gets more, and a warning that its memory is too little would be false. */
static bool knows_its_memory(const struct submission *submission, const struct next_job *job,
                             const struct precedent *precedent)
{
    const struct memory_request *request = &submission->memory;
    if (request->form == MEM_PER_NODE)
        return true;
    return !submission->may_get_more && !job->whole_nodes &&
           (request->form == MEM_PER_GPU ||
            precedent->max_cpus_per_task <= request->shape.cpus_per_task);
}

static void decide_memory(struct fit_verdict *verdict, const struct submission *submission,
                          const struct next_job *job, const struct precedent *precedent)
{
    const struct evidence *evidence = job->evidence;
    const struct memory_request *request = &submission->memory;
    if (request->form == MEM_UNSTATED || request->form == MEM_WHOLE_NODE)
        return;
    verdict->typed = request->bytes;
    verdict->successes = evidence->memory.successes;
    struct evidence grown = *evidence;
    grow_memory(&grown.memory, request->bytes, precedent->max_typed_bytes);
    /* Each further GPU may bring a process. Under --mem-per-gpu, the sizing allows for that. */
    if (request->form != MEM_PER_GPU)
        grow_memory(&grown.memory, submission->gpus, int_or(evidence->memory.max_used_gpus, 0));
    struct proposal proposal = {.job = job,
                                .resource = RESOURCE_MEMORY,
                                .now = request->bytes,
                                .times = grants_on_fullest_node(request),
                                .job_times = grants_in_job(request, submission->nodes)};
    judge(verdict, &proposal, size_memory(evidence, request, MARGIN_SAFE),
          size_memory(&grown, request, MARGIN_SAFE).value,
          knows_its_memory(submission, job, precedent));
}

static void decide_time(struct fit_verdict *verdict, const struct submission *submission,
                        const struct next_job *job, const struct precedent *precedent)
{
    const struct evidence *evidence = job->evidence;
    if (!submission->time_limit_s.known)
        return;
    verdict->typed = submission->time_limit_s.value;
    verdict->successes = evidence->time.successes;
    struct time_request request = {.warning_s = submission->warning_s};
    if (verdict->typed != TIME_UNLIMITED)
        request.limit_s = submission->time_limit_s;
    struct evidence grown = *evidence;
    grow(&grown.time.longest_s, verdict->typed, precedent->max_typed_s);
    /* On fewer CPUs or GPUs than before, the same work may take longer in proportion. */
    const struct shape *shape = &submission->memory.shape;
    grow(&grown.time.longest_s, precedent->max_cpus, shape->tasks * shape->cpus_per_task);
    grow(&grown.time.longest_s, int_or(evidence->memory.max_used_gpus, 0), submission->gpus);
    struct proposal proposal = {.job = job, .resource = RESOURCE_TIME, .now = verdict->typed};
    judge(verdict, &proposal, size_time(evidence, &request, MARGIN_SAFE),
          size_time(&grown, &request, MARGIN_SAFE).value, true);
}

/* That of the newest run which was submitted with the same partition, QOS and account. */
static struct queue queue_in(const struct work_history *history, maybe_int fingerprint)
{
    const struct history_entry *newest = NULL;
    for (size_t i = 0; i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        if (int_or(entry->queue.fingerprint, -1) == int_or(fingerprint, -1) &&
            (!newest || entry->sample.start_at.value > newest->sample.start_at.value))
            newest = entry;
    }
    return newest ? newest->queue : (struct queue){.floor_is_unknown = true};
}

bool fit_decide(struct fit *fit, const struct submission *submission, struct work_history *history)
{
    *fit = (struct fit){.mem_form = submission->memory.form};
    struct history_view runs = history_all(history);
    if (!runs.samples)
        return false;
    struct evidence evidence = evidence_of(runs.samples, runs.count);
    struct precedent precedent = precedent_of(history, &submission->memory);
    struct queue queue = queue_in(history, submission->queue);
    fit->queue = queue;
    struct next_job job = {
        .evidence = &evidence,
        .limits = {.qos = {.min_mem_bytes =
                               maybe_max(queue.min_mem_bytes, submission->min_mem_bytes),
                           .max_mem_bytes = queue.max_mem_bytes,
                           .max_node_mem_bytes = queue.max_node_mem_bytes,
                           .max_time_s = queue.max_time_s},
                   .site = submission->site},
        .floor_is_unknown = queue.floor_is_unknown || submission->floor_is_unknown,
        .script = submission->script,
        .has_partial_history = runs.is_partial,
        .whole_nodes = submission->whole_nodes || queue.whole_nodes,
        .fit_failed = precedent.fit_failed,
        .uses_cpus_of_its_memory = precedent.cpus_follow_memory &&
                                   uses_more_cpus(&evidence.cpus, &submission->memory.shape),
        .failed_bytes = precedent.failed_bytes,
        .time_min_s = submission->time_min_s,
    };
    decide_memory(&fit->memory, submission, &job, &precedent);
    decide_time(&fit->time, submission, &job, &precedent);
    return true;
}
