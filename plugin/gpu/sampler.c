#include "plugin/gpu/sampler.h"

#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "plugin/gpu/gres_conf.h"
#include "plugin/os/clock.h"
#include "shared/slurm/conf_file.h"

_Static_assert(sizeof(struct gpu_sample) <= PIPE_BUF, "a sample must arrive whole");

struct target {
    const struct gpu_device *device;
    struct gpu_sample sample;
};

static bool send_sample(const struct gpu_sample *sample)
{
    return write(STDOUT_FILENO, sample, sizeof *sample) == sizeof *sample;
}

static void send_fault(const char *text)
{
    struct gpu_sample sample = {0};
    snprintf(sample.fault, sizeof sample.fault, "%.*s", (int)sizeof sample.fault - 1, text);
    send_sample(&sample);
}

static const struct gpu_device *find_by_uuid(const struct gpu_devices *devices, const char *uuids,
                                             size_t position)
{
    for (; uuids && position; position--)
        uuids = strchr(uuids, ',') ? strchr(uuids, ',') + 1 : NULL;
    for (size_t i = 0; uuids && i < devices->count; i++) {
        const char *uuid = devices->items[i].identity.uuid;
        const char *rest = *uuid ? after_prefix(uuids, uuid) : NULL;
        if (rest && (!*rest || *rest == ','))
            return &devices->items[i];
    }
    return NULL;
}

/* Only its UUID tells one slice of a GPU from another. */
static struct target aim(const struct gpu_assignment *assignment, const struct gres_conf *conf,
                         const struct gpu_devices *devices, size_t index, size_t position)
{
    struct target target = {.device =
                                find_by_uuid(devices, assignment->allocation.uuids, position)};
    bool certain = target.device != NULL;
    if (!certain)
        target.device = gres_conf_device(conf, devices, index);
    struct gpu_usage *identity = &target.sample.identity;
    if (!target.device) {
        send_fault("no driver here has the device that gres.conf names");
    } else if (target.device->identity.sharing == GPU_MIG && !certain && assignment->node) {
        *identity = (struct gpu_usage){.sharing = GPU_MIG};
        target.device = NULL;
    } else {
        *identity = target.device->identity;
    }
    if (assignment->allocation.shared) {
        identity->sharing = GPU_SHARED;
        target.device = NULL;
    }
    identity->index = known_int((int64_t)index);
    return target;
}

static void take_sample(struct target *target)
{
    struct gpu_sample *sample = &target->sample;
    maybe_int counter = sample->reading.energy_counter_mj;
    if (target->device && target->device->read)
        sample->reading = target->device->read(target->device);
    int64_t now = now_ms();
    sample->from_ms = sample->to_ms ? sample->to_ms : now;
    sample->to_ms = now;

    const struct gpu_reading *reading = &sample->reading;
    sample->energy_mj = UNKNOWN_INT;
    if (counter.known && int_or(reading->energy_counter_mj, -1) >= counter.value)
        sample->energy_mj = known_int(reading->energy_counter_mj.value - counter.value);
    else if (reading->power_mw.known && now > sample->from_ms)
        sample->energy_mj = known_int(reading->power_mw.value * (now - sample->from_ms) / 1000);
}

static bool sample_round(struct target targets[], size_t count)
{
    int64_t permille = 0, measured = 0;
    for (size_t i = 0; i < count; i++) {
        struct gpu_sample *sample = &targets[i].sample;
        take_sample(&targets[i]);
        permille += sample->reading.util_permille.value;
        measured += sample->reading.util_permille.known;
        sample->round_util_permille =
            i + 1 == count && measured ? known_int(permille / measured) : UNKNOWN_INT;
        if (!send_sample(sample))
            return false;
    }
    return true;
}

bool gpu_sample_forever(const void *assignment)
{
    static struct gpu_devices devices;
    static struct target targets[GPU_MAX_DEVICES];
    const struct gpu_assignment *task = assignment;
    struct error error = {"no GPU is found"};
    nvidia_find(&devices, task->settings->nvml_library, &error);
    amd_find(&devices, task->settings->sysfs);
    if (!devices.count) {
        send_fault(error.text);
        return false;
    }

    struct gres_conf conf = {0};
    if (task->node)
        gres_conf_read(&conf, conf_file_beside(task->slurm_conf, "gres.conf").text, task->node);
    size_t count = 0;
    for (size_t index = 0; index < (task->node ? GPU_MAX_DEVICES : devices.count); index++) {
        if (task->allocation.indices >> index & 1) {
            targets[count] = aim(task, &conf, &devices, index, count);
            count++;
        }
    }
    while (sample_round(targets, count))
        poll(NULL, 0, (int)(task->settings->interval_s * MS_PER_SEC));
    return false;
}
