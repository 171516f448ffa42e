/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/advice/adviser.h"

#include <inttypes.h>

struct sbatch_option text_option(const char *name, const char *value)
{
    struct sbatch_option option;
    snprintf(option.text, sizeof option.text, "--%s=%s", name, value);
    return option;
}

struct sbatch_option count_option(const char *name, int64_t count)
{
    struct sbatch_option option;
    snprintf(option.text, sizeof option.text, "--%s=%" PRId64, name, count);
    return option;
}

struct sizing adviser_choose(const struct adviser *adviser, const struct proposal *proposal,
                             struct sizing all, struct sizing own)
{
    if (adviser->input->policy && all.value > proposal->now && own.value <= proposal->now)
        all = (struct sizing){.basis = BASIS_FITS, .value = proposal->now, .used = all.used};
    bounds_apply(&all, proposal);
    return all;
}

void adviser_mention_fit(const struct adviser *adviser, struct suggestion *suggestion,
                         struct sbatch_option fitted, bool was_short)
{
    suggestion->origin = ORIGIN_WRITTEN;
    if (adviser->input->policy && text_is(suggestion->next.text, fitted.text))
        suggestion->next = suggestion->now;
    else if (was_short && !suggestion_is_change(suggestion) && !*suggestion->remark.text)
        prose_add(&suggestion->remark,
                  "--fit chose %s, which was too little. Submit the job again unchanged, and it "
                  "will get %s.",
                  fitted.text, *suggestion->now.text ? suggestion->now.text : "unlimited time");
}

void explain_veto(struct prose *reason, const struct sizing *sizing)
{
    if (sizing->basis == BASIS_HELD && sizing->why)
        prose_add(reason, ". " NOT_LOWERED ", because %s", sizing->why);
}

int64_t most_srun_steps(const struct run *model)
{
    int64_t most = 0;
    for (size_t i = 0; i < model->per_node_count; i++) {
        const struct node_usage *node = &model->per_node[i].usage;
        int64_t count = 0;
        for (size_t j = 0; j < node->step_count; j++)
            count += step_is_numbered(&node->steps[j]);
        most = max(most, count);
    }
    return most;
}

int64_t usual_tasks_per_node(const struct run *model)
{
    int64_t even_share = int_or(model->request.tasks, 1) / max(1, int_or(model->nodes, 1));
    return max(1, int_or(model->request.tasks_per_node, even_share));
}
