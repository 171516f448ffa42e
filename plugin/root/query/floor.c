/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/query/floor.h"

#include <strings.h>

#include "plugin/root/query/limits.h"
#include "plugin/root/query/qos.h"
#include "shared/core/capture/fingerprint.h"
#include "shared/core/util/text.h"
#include "shared/core/util/units.h"

static bool take(struct keyed_section *section, const char *name, const char **at,
                 const struct buffer *file)
{
    while (keyed_take_section(section, at, file->bytes + file->length))
        if (text_is(section->name, name))
            return true;
    return false;
}

/* Slurm ignores the case of an account or a QOS. */
static bool is_listed(const char *name, const char *list)
{
    return name && list_has_by(list, name, strlen(name), strncasecmp);
}

static bool has_fingerprint(const char *name, maybe_int fingerprint)
{
    return fingerprint.known && fingerprint_of_words(&name, 1).value == fingerprint.value;
}

static bool is_chosen(const char *qos, const struct buffer *file, const struct destination *to)
{
    if (*to->qos)
        return is_listed(qos, to->qos);
    struct keyed_section section;
    bool has_account = false;
    for (const char *at = file->bytes; take(&section, DEFAULT_QOS_SECTION, &at, file);) {
        struct default_qos one = qos_read_default(&section);
        bool applies = *to->account ? is_listed(one.account, to->account) : one.is_default_account;
        if (applies && text_is(one.qos, qos))
            return true;
        has_account |= applies;
    }
    return !has_account && text_is(qos, "normal");
}

static struct qos qos_named(const char *name, const struct buffer *file)
{
    struct keyed_section section;
    for (const char *at = file->bytes; take(&section, QOS_SECTION, &at, file);) {
        struct qos qos = qos_read(&section);
        if (text_is(qos.name, name))
            return qos;
    }
    return (struct qos){0};
}

static maybe_int floor_in(const struct partition *partition, const struct buffer *file,
                          const struct destination *to)
{
    struct qos of_partition = qos_named(partition->qos, file);
    struct keyed_section section;
    int64_t highest = 0;
    bool has_any_qos = false, has_chosen = false;
    for (const char *at = file->bytes; take(&section, QOS_SECTION, &at, file);) {
        struct qos qos = qos_read(&section);
        bool chosen = is_chosen(qos.name, file, to);
        has_any_qos = true;
        has_chosen |= chosen;
        if (!chosen && !has_fingerprint(qos.name, to->last_qos))
            continue;
        struct qos_limits limits = qos_combined(&qos, &of_partition);
        if (limits.min_billing.known)
            return UNKNOWN_INT;
        highest = max(highest, int_or(limits.min_mem_bytes, 0));
    }
    return has_chosen || !has_any_qos ? known_int(highest) : UNKNOWN_INT;
}

maybe_int floor_of(const struct buffer *file, const struct destination *to)
{
    struct keyed_section section;
    maybe_int highest = UNKNOWN_INT;
    for (const char *at = file->bytes; take(&section, PARTITION_SECTION, &at, file);) {
        struct partition partition = partition_read(&section);
        bool chosen =
            *to->partitions ? is_listed(partition.name, to->partitions) : partition.is_default;
        if (!chosen && !has_fingerprint(partition.name, to->last_partition))
            continue;
        maybe_int least = floor_in(&partition, file, to);
        if (!least.known)
            return UNKNOWN_INT;
        highest = maybe_max(highest, least);
    }
    return highest;
}
