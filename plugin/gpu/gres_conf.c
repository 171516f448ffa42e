#include "plugin/gpu/gres_conf.h"

#include <strings.h>

#include "shared/slurm/conf_file.h"
#include "shared/slurm/hostlist.h"

struct reading {
    struct gres_conf *conf;
    const char *node;
    struct arena arena;
};

static bool is_for_node(struct reading *reading, const char *nodes)
{
    struct hostlist hosts = {0};
    if (nodes)
        hostlist_expand(&hosts, &reading->arena, nodes);
    for (size_t i = 0; i < hosts.count; i++)
        if (text_is(hosts.names[i], reading->node))
            return true;
    return !nodes;
}

static void read_line(void *context, const struct conf_line *line)
{
    struct reading *reading = context;
    struct gres_conf *conf = reading->conf;
    if (!is_for_node(reading, conf_value(line, "NodeName")))
        return;
    const char *detect = conf_value(line, "AutoDetect"), *name = conf_value(line, "Name");
    if (detect)
        conf->detected = strcasecmp(detect, "off") != 0;
    const char *several = conf_value(line, "MultipleFiles");
    const char *list = several ? several : conf_value(line, "File");
    struct hostlist files = {0};
    if (!name || strcasecmp(name, "gpu") != 0 || !list ||
        !hostlist_expand(&files, &reading->arena, list))
        return;
    for (size_t i = 0; i < files.count && conf->count < GPU_MAX_DEVICES && !(several && i); i++)
        snprintf(conf->files[conf->count++], sizeof conf->files[0], "%s", basename(files.names[i]));
}

void gres_conf_read(struct gres_conf *conf, const char *path, const char *node)
{
    struct reading reading = {.conf = conf, .node = node};
    conf_file_read(path, read_line, &reading);
    arena_free(&reading.arena);
}

static bool has_file(const struct gpu_device *device, const char *file)
{
    return *file && (text_is(device->files[0], file) || text_is(device->files[1], file));
}

static bool is_listed(const struct gres_conf *conf, const struct gpu_device *device)
{
    for (size_t i = 0; i < conf->count; i++)
        if (has_file(device, conf->files[i]))
            return true;
    return conf->count == 0;
}

const struct gpu_device *gres_conf_device(const struct gres_conf *conf,
                                          const struct gpu_devices *devices, size_t index)
{
    bool by_file = conf->count && !conf->detected;
    size_t position = 0;
    for (const struct gpu_device *device = devices->items; device < devices->items + devices->count;
         device++) {
        if (by_file ? index < conf->count && has_file(device, conf->files[index])
                    : is_listed(conf, device) && position++ == index)
            return device;
    }
    return NULL;
}
