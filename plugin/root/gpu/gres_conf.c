/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/gres_conf.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "shared/core/slurm/conf_file.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/util/text.h"
#include "shared/core/util/units.h"

#define GRES_LIST_BYTES 2048

struct reader {
    struct gres_conf *conf;
    const char *node;
    struct arena arena;
    char default_gres[GRES_LIST_BYTES]; /* of the latest NodeName=DEFAULT */
};

static bool names_node(struct reader *reader, const char *nodes)
{
    struct hostlist hosts = {0};
    arena_reset(&reader->arena);
    hostlist_expand(&hosts, &reader->arena, nodes);
    for (size_t i = 0; i < hosts.count; i++)
        if (text_is(hosts.names[i], reader->node))
            return true;
    return false;
}

/* Slurm takes a value with or without quotes around it. */
static void copy_value(char *copy, size_t size, const char *value)
{
    const char *text = value ? value + (*value == '"') : "";
    snprintf(copy, size, "%.*s", (int)strcspn(text, "\""), text);
}

/* A site may name a device by a link, such as those in /dev/dri/by-path. */
static void add_file(struct gres_record *record, const char *path)
{
    char *target = realpath(path, NULL);
    if (record->file_count < GRES_MAX_FILES)
        snprintf(record->files[record->file_count++], GPU_FILE_NAME_BYTES, "%s",
                 basename(target ? target : path));
    free(target);
}

static void add_records(struct reader *reader, const struct conf_line *line)
{
    struct gres_conf *conf = reader->conf;
    const char *of_one_gpu = conf_value(line, "MultipleFiles");
    char list[GRES_LIST_BYTES];
    copy_value(list, sizeof list, of_one_gpu ? of_one_gpu : conf_value(line, "File"));
    struct hostlist files = {0};
    if (!hostlist_expand(&files, &reader->arena, list))
        return;
    struct gres_record *record = NULL;
    for (size_t i = 0; i < files.count; i++) {
        if (!record || !of_one_gpu) {
            if (conf->record_count == GPU_MAX_DEVICES)
                return;
            record = &conf->records[conf->record_count++];
            *record = (struct gres_record){.has_links = conf_value(line, "Links") != NULL};
            copy_value(record->type, sizeof record->type, conf_value(line, "Type"));
        }
        add_file(record, files.names[i]);
    }
}

static void read_gres_line(void *context, const struct conf_line *line)
{
    struct reader *reader = context;
    struct gres_conf *conf = reader->conf;
    const char *nodes = conf_value(line, "NodeName");
    if (nodes && !names_node(reader, nodes))
        return;
    char name[GRES_NAME_BYTES];
    copy_value(name, sizeof name, conf_value(line, "Name"));
    if (strcasecmp(name, "gpu") == 0)
        add_records(reader, line);

    /* Slurm ignores an AutoDetect that stands in a record for all nodes. */
    const char *autodetect = conf_value(line, "AutoDetect");
    bool is_global = !nodes && !*name;
    if (autodetect && (nodes || (is_global && !conf->autodetect_is_local))) {
        copy_value(conf->autodetect, sizeof conf->autodetect, autodetect);
        conf->autodetect_is_local = nodes != NULL;
    }
}

void gres_conf_read(struct gres_conf *conf, const char *gres_conf_path, const char *node)
{
    struct reader reader = {.conf = conf, .node = node};
    conf_file_read(gres_conf_path, read_gres_line, &reader);
    arena_free(&reader.arena);
}

/* A type that is named twice keeps its first place. */
static void add_type(struct gres_conf *conf, const char *name, int64_t count)
{
    size_t place = 0;
    while (place < conf->type_count && strcasecmp(conf->types[place].name, name) != 0)
        place++;
    if (place == GRES_MAX_TYPES || count == 0)
        return;
    if (place == conf->type_count)
        snprintf(conf->types[conf->type_count++].name, GRES_NAME_BYTES, "%s", name);
    conf->types[place].count += (size_t)min(count, GPU_MAX_DEVICES);
}

static void add_cluster_type(struct gres_conf *conf, const char *name)
{
    char *types = conf->cluster_types;
    size_t used = strlen(types), room = sizeof conf->cluster_types - used;
    if (*name && !list_has(types, name) && strlen(name) + 1 < room)
        snprintf(types + used, room, "%s%s", used ? "," : "", name);
}

/* An item is NAME[:TYPE][:no_consume][:COUNT]. */
static void read_gres_item(struct gres_conf *conf, char *item, bool is_of_node)
{
    const char *name = strsep(&item, ":"), *type = "";
    int64_t count = 1;
    while (item) {
        const char *part = strsep(&item, ":");
        maybe_int number = units_parse_count(part);
        if (number.known && !item)
            count = number.value;
        else if (strcasecmp(part, "no_consume") != 0)
            type = part;
    }
    bool is_gpu = strcasecmp(name, "gpu") == 0;
    if (is_gpu && count)
        add_cluster_type(conf, type);
    if (!is_of_node)
        return;
    if (is_gpu)
        add_type(conf, type, count);
    else if (strcasecmp(name, "shard") == 0 || strcasecmp(name, "mps") == 0)
        conf->gpus_are_shared = true;
}

static void read_node_line(void *context, const struct conf_line *line)
{
    struct reader *reader = context;
    const char *nodes = conf_value(line, "NodeName"), *gres = conf_value(line, "Gres");
    if (!nodes)
        return;
    if (strcasecmp(nodes, "DEFAULT") == 0) {
        if (gres)
            copy_value(reader->default_gres, sizeof reader->default_gres, gres);
    } else {
        bool is_of_node = names_node(reader, nodes);
        char list[GRES_LIST_BYTES];
        copy_value(list, sizeof list, gres ? gres : reader->default_gres);
        reader->conf->node_is_listed |= is_of_node;
        for (char *rest = list; rest;)
            read_gres_item(reader->conf, strsep(&rest, ","), is_of_node);
    }
}

void gres_conf_read_node(struct gres_conf *conf, const char *slurm_conf_path, const char *node)
{
    struct reader reader = {.conf = conf, .node = node};
    conf_file_read(slurm_conf_path, read_node_line, &reader);
    arena_free(&reader.arena);
}
