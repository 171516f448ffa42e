/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What slurm.conf and gres.conf say of one node's GPUs. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_GRES_CONF_H
#define SRECEIPT_PLUGIN_ROOT_GPU_GRES_CONF_H

#include "plugin/root/gpu/device.h"

#define GRES_NAME_BYTES 64
#define GRES_MAX_FILES 8
#define GRES_MAX_TYPES 16

/* One GPU of gres.conf. A line with File=/dev/nvidia[0-3] is four. */
struct gres_record {
    char type[GRES_NAME_BYTES];                      /* empty if it has none */
    size_t file_count;                               /* more than one for MultipleFiles= */
    char files[GRES_MAX_FILES][GPU_FILE_NAME_BYTES]; /* without their folders */
    bool has_links;
};

/* One "gpu:TYPE:COUNT" of the node's Gres= in slurm.conf. */
struct gres_type {
    char name[GRES_NAME_BYTES]; /* empty if it has none */
    size_t count;
};

/* A zeroed one has read nothing. */
struct gres_conf {
    char autodetect[GRES_NAME_BYTES]; /* empty if it is not set */
    bool autodetect_is_local;         /* from a line for this node, which a global one yields to */
    size_t record_count;
    struct gres_record records[GPU_MAX_DEVICES];

    bool node_is_listed;  /* slurm.conf has its line; a dynamic node has none */
    bool gpus_are_shared; /* it has shards or MPS */
    size_t type_count;
    struct gres_type types[GRES_MAX_TYPES];
    char cluster_types[GPU_TYPES_BYTES]; /* of all nodes, with commas; as many as fit */
};

/* Each adds what its file, and those that it includes, say of `node`. */
void gres_conf_read(struct gres_conf *conf, const char *gres_conf_path, const char *node);
void gres_conf_read_node(struct gres_conf *conf, const char *slurm_conf_path, const char *node);

#endif
