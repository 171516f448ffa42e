/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/xid_log.h"

#include "shared/core/slurm/conf_file.h"
#include "shared/core/util/units.h"

struct collection {
    const struct xid_log *log;
    struct gpu_tally *tally;
};

void xid_log_open(struct xid_log *log, const char *sysfs)
{
    kernel_log_open(&log->messages, conf_file_beside(sysfs, "dev/kmsg").text);
}

/* `place` is "0000:3b:00): ..." or "0000:3b:00 GPU-I:05): ...". An error that names no slice may
 * still lie in another job's. */
static bool is_of(const struct xid_source *source, const char *place, maybe_int xid)
{
    size_t length = strcspn(source->bus_address, ".");
    if (!length || strncmp(place, source->bus_address, length) != 0)
        return false;
    const char *instance = after_prefix(place + length, " GPU-I:");
    if (!source->mig_instance.known || gpu_xid_stops_all_slices(xid))
        return true;
    return instance && int_or(units_take_count(&instance), -1) == source->mig_instance.value;
}

/* "NVRM: Xid (PCI:0000:3b:00): 79, pid=7062, name=python, GPU has fallen off the bus." */
static void add_message(void *context, const char *text)
{
    const struct collection *collection = context;
    const char *place = after_prefix(text, "NVRM: Xid (PCI:");
    const char *code = place ? after_prefix(strchrnul(place, ')'), "): ") : NULL;
    maybe_int xid = code ? units_take_count(&code) : UNKNOWN_INT;
    for (size_t i = 0; xid.known && i < collection->tally->count; i++) {
        struct gpu_usage *usage = &collection->tally->accounts[i].usage;
        if (is_of(&collection->log->sources[usage->index.value], place, xid)) {
            usage->xid_errors.value++;
            usage->xid = gpu_graver_xid(usage->xid, xid);
        }
    }
}

void xid_log_collect(const struct xid_log *log, struct gpu_tally *tally)
{
    for (size_t i = 0; log->messages.is_open && i < tally->count; i++) {
        struct gpu_usage *usage = &tally->accounts[i].usage;
        usage->xid_errors.known |= *log->sources[usage->index.value].bus_address != '\0';
    }
    kernel_log_each(&log->messages, add_message, &(struct collection){log, tally});
}
