/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/query/qos.h"

#include <pwd.h>
#include <slurm/slurmdb.h>

#include "shared/core/util/units.h"

#define LIMIT(name) MEMBER(struct qos, limits.name)

static const struct member qos_members[] = {
    MEMBER(struct qos, name), MEMBER(struct qos, overrides_partition),
    LIMIT(min_mem_bytes),     LIMIT(min_cpus),
    LIMIT(min_gpus),          LIMIT(min_nodes),
    LIMIT(min_billing),       LIMIT(max_time_s),
    LIMIT(max_cpu_s),         LIMIT(max_mem_bytes),
    LIMIT(max_cpus),          LIMIT(max_node_mem_bytes),
    LIMIT(max_node_cpus),
};

static const struct member default_members[] = {
    MEMBER(struct default_qos, account),
    MEMBER(struct default_qos, is_default_account),
    MEMBER(struct default_qos, qos),
};

/* `counts` has a place for each of the reply's resources. Of a GPU's types, the highest counts. */
static maybe_int amount_of(const assoc_mgr_info_msg_t *reply, const uint64_t counts[],
                           const char *resource, int64_t unit)
{
    maybe_int amount = UNKNOWN_INT;
    for (uint32_t i = 0; counts && i < reply->tres_cnt; i++) {
        const char *rest =
            reply->tres_names[i] ? after_prefix(reply->tres_names[i], resource) : NULL;
        if (rest && (!*rest || *rest == ':') && counts[i] && counts[i] <= INT32_MAX)
            amount = maybe_max(amount, known_int((int64_t)counts[i] * unit));
    }
    return amount;
}

/* No job can have more than its user, its account or the whole QOS may. */
static maybe_int cap_of_job(const assoc_mgr_info_msg_t *reply, const slurmdb_qos_rec_t *qos,
                            const char *resource, int64_t unit)
{
    const uint64_t *caps[] = {qos->max_tres_pj_ctld, qos->max_tres_pu_ctld, qos->max_tres_pa_ctld,
                              qos->grp_tres_ctld};
    maybe_int lowest = UNKNOWN_INT;
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        maybe_int cap = amount_of(reply, caps[i], resource, unit);
        if (cap.known && cap.value < int_or(lowest, INT64_MAX))
            lowest = cap;
    }
    return lowest;
}

static struct qos_limits limits_of(const assoc_mgr_info_msg_t *reply, const slurmdb_qos_rec_t *qos)
{
    bool has_wall = qos->max_wall_pj && qos->max_wall_pj < NO_VAL;
    return (struct qos_limits){
        .min_mem_bytes = amount_of(reply, qos->min_tres_pj_ctld, "mem", MIB),
        .min_cpus = amount_of(reply, qos->min_tres_pj_ctld, "cpu", 1),
        .min_gpus = amount_of(reply, qos->min_tres_pj_ctld, "gres/gpu", 1),
        .min_nodes = amount_of(reply, qos->min_tres_pj_ctld, "node", 1),
        .min_billing = amount_of(reply, qos->min_tres_pj_ctld, "billing", 1),
        .max_time_s = has_wall ? known_int((int64_t)qos->max_wall_pj * 60) : UNKNOWN_INT,
        .max_cpu_s = amount_of(reply, qos->max_tres_mins_pj_ctld, "cpu", 60),
        .max_mem_bytes = cap_of_job(reply, qos, "mem", MIB),
        .max_cpus = cap_of_job(reply, qos, "cpu", 1),
        .max_node_mem_bytes = amount_of(reply, qos->max_tres_pn_ctld, "mem", MIB),
        .max_node_cpus = amount_of(reply, qos->max_tres_pn_ctld, "cpu", 1),
    };
}

static const char *name_of(const assoc_mgr_info_msg_t *reply, int64_t id)
{
    void *cursor = slurm_list_iterator_create(reply->qos_list);
    for (const slurmdb_qos_rec_t *qos; (qos = slurm_list_next(cursor));)
        if (qos->id == id)
            return qos->name;
    return "normal";
}

/* Slurm takes the association's default, or else its only QOS, or else "normal". */
static void write_defaults(struct encoder *out, const assoc_mgr_info_msg_t *reply)
{
    void *cursor = slurm_list_iterator_create(reply->assoc_list);
    for (const slurmdb_assoc_rec_t *assoc; (assoc = slurm_list_next(cursor));) {
        int64_t id = assoc->def_qos_id;
        if (!id && assoc->qos_list && slurm_list_count(assoc->qos_list) == 1)
            id = int_or(units_parse_count(slurm_list_pop(assoc->qos_list)), 0);
        if (assoc->user)
            keyed_write(out, DEFAULT_QOS_SECTION, MEMBERS(default_members),
                        &(struct default_qos){assoc->acct, assoc->is_def == 1, name_of(reply, id)});
    }
}

/* The program is about to exit, so the reply is not freed. */
bool qos_ask_controller(struct encoder *out, char *user)
{
    assoc_mgr_info_request_msg_t request = {.flags = ASSOC_MGR_INFO_FLAG_QOS};
    if (user) {
        request.flags |= ASSOC_MGR_INFO_FLAG_ASSOC;
        request.user_list = slurm_list_create(NULL);
        slurm_list_append(request.user_list, user);
    }
    assoc_mgr_info_msg_t *reply = NULL;
    if (slurm_load_assoc_mgr_info(&request, &reply) != SLURM_SUCCESS)
        return false;
    if (!reply || !reply->qos_list)
        return true;
    if (reply->assoc_list)
        write_defaults(out, reply);
    void *cursor = slurm_list_iterator_create(reply->qos_list); /* its type's name varies */
    for (const slurmdb_qos_rec_t *qos; (qos = slurm_list_next(cursor));)
        keyed_write(out, QOS_SECTION, MEMBERS(qos_members),
                    &(struct qos){qos->name, (qos->flags & QOS_FLAG_OVER_PART_QOS) != 0,
                                  limits_of(reply, qos)});
    return true;
}

struct qos qos_read(const struct keyed_section *section)
{
    struct qos qos = {0};
    keyed_read(section, MEMBERS(qos_members), &qos);
    return qos;
}

struct default_qos qos_read_default(const struct keyed_section *section)
{
    struct default_qos found = {0};
    keyed_read(section, MEMBERS(default_members), &found);
    return found;
}

static maybe_int either(maybe_int first, maybe_int second)
{
    return first.known ? first : second;
}

/* Of each limit, Slurm takes the first that is set. */
struct qos_limits qos_combined(const struct qos *of_job, const struct qos *of_partition)
{
    const struct qos_limits *a = &(of_job->overrides_partition ? of_job : of_partition)->limits;
    const struct qos_limits *b = &(of_job->overrides_partition ? of_partition : of_job)->limits;
    return (struct qos_limits){
        .min_mem_bytes = either(a->min_mem_bytes, b->min_mem_bytes),
        .min_cpus = either(a->min_cpus, b->min_cpus),
        .min_gpus = either(a->min_gpus, b->min_gpus),
        .min_nodes = either(a->min_nodes, b->min_nodes),
        .min_billing = either(a->min_billing, b->min_billing),
        .max_time_s = either(a->max_time_s, b->max_time_s),
        .max_cpu_s = either(a->max_cpu_s, b->max_cpu_s),
        .max_mem_bytes = either(a->max_mem_bytes, b->max_mem_bytes),
        .max_cpus = either(a->max_cpus, b->max_cpus),
        .max_node_mem_bytes = either(a->max_node_mem_bytes, b->max_node_mem_bytes),
        .max_node_cpus = either(a->max_node_cpus, b->max_node_cpus),
    };
}

/* A user's association has inherited these from the accounts above it. */
static struct qos_limits caps_of(const assoc_mgr_info_msg_t *reply,
                                 const slurmdb_assoc_rec_t *assoc)
{
    bool has_wall = assoc->max_wall_pj && assoc->max_wall_pj < NO_VAL;
    return (struct qos_limits){
        .max_time_s = has_wall ? known_int((int64_t)assoc->max_wall_pj * 60) : UNKNOWN_INT,
        .max_cpu_s = amount_of(reply, assoc->max_tres_mins_ctld, "cpu", 60),
        .max_mem_bytes = amount_of(reply, assoc->max_tres_ctld, "mem", MIB),
        .max_cpus = amount_of(reply, assoc->max_tres_ctld, "cpu", 1),
        .max_node_mem_bytes = amount_of(reply, assoc->max_tres_pn_ctld, "mem", MIB),
        .max_node_cpus = amount_of(reply, assoc->max_tres_pn_ctld, "cpu", 1),
    };
}

void qos_add_association(struct qos_limits *limits, const job_info_t *job)
{
    const struct passwd *user = getpwuid(job->user_id);
    if (!user || !job->account)
        return;
    /* A list of users alone would also bring the association of every account on the cluster. */
    assoc_mgr_info_request_msg_t request = {.flags = ASSOC_MGR_INFO_FLAG_ASSOC,
                                            .user_list = slurm_list_create(NULL),
                                            .acct_list = slurm_list_create(NULL)};
    slurm_list_append(request.user_list, user->pw_name);
    slurm_list_append(request.acct_list, job->account);
    assoc_mgr_info_msg_t *reply = NULL;
    if (slurm_load_assoc_mgr_info(&request, &reply) != SLURM_SUCCESS || !reply ||
        !reply->assoc_list)
        return;
    void *cursor = slurm_list_iterator_create(reply->assoc_list);
    for (const slurmdb_assoc_rec_t *assoc; (assoc = slurm_list_next(cursor));)
        if (assoc->id == job->assoc_id)
            *limits = qos_combined(&(struct qos){.limits = caps_of(reply, assoc)},
                                   &(struct qos){.limits = *limits});
}
