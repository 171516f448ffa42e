/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waits for what a partition allows, and for nodes, reservations and licences. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/queue/explainers.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/util/text.h"

/* The user needs a moment to type a command, and the scheduler to act on it. */
#define START_MARGIN_S 180

static struct inert_text partition_name(struct wait *wait, const char *partition)
{
    return wait_name(wait_value(wait, partition, "PartitionName"));
}

void explain_partition_time(struct wait *wait)
{
    const char *partition = wait_partition(wait, "MaxTime", units_parse_duration);
    maybe_int most_s = units_parse_duration(wait_value(wait, partition, "MaxTime"));
    if (!most_s.known)
        return;
    prose_add(&wait->detail, " Partition %s allows %s, and \"sinfo -s\" shows what others do.",
              partition_name(wait, partition).text, human_duration(most_s.value).text);
    wait_offer_time_limit(wait, most_s.value);
}

void explain_partition_nodes(struct wait *wait)
{
    const char *partition = wait_partition(wait, "MaxNodes", units_parse_count);
    maybe_int total = wait_number(wait, partition, "TotalNodes");
    int64_t most = min(total.value, int_or(wait_number(wait, partition, "MaxNodes"), INT64_MAX));
    int64_t fewest = max(1, wait_number(wait, partition, "MinNodes").value);
    if (!total.known)
        return;
    prose_add(&wait->detail, " Partition %s gives a job", partition_name(wait, partition).text);
    if (fewest < most)
        prose_add(&wait->detail, " from %" PRId64 " to", fewest);
    prose_add(&wait->detail,
              " %" PRId64 " node%s. Submit it again within that, or to another partition.", most,
              human_plural(most));
}

void explain_partition_size(struct wait *wait)
{
    const char *partition = wait_partition(wait, "TotalCPUs", units_parse_count);
    maybe_int nodes = wait_number(wait, partition, "TotalNodes");
    maybe_int per_node = wait_number(wait, partition, "MaxCPUsPerNode");
    if (!nodes.known)
        return;
    prose_add(&wait->detail, " Partition %s has %s CPUs on %s node%s",
              partition_name(wait, partition).text,
              human_count(wait_number(wait, partition, "TotalCPUs").value).text,
              human_count(nodes.value).text, human_plural(nodes.value));
    if (per_node.known)
        prose_add(&wait->detail, ", and gives out %" PRId64 " on each", per_node.value);
    prose_add(&wait->detail, ". Submit it again with less, or to another partition.");
}

void explain_partition_memory(struct wait *wait)
{
    const char *partition = wait_partition(wait, "MaxMemPerNode", units_parse_count);
    maybe_int node_mib = wait_number(wait, partition, "MaxMemPerNode");
    maybe_int mib = node_mib.known ? node_mib : wait_number(wait, partition, "MaxMemPerCPU");
    if (!mib.known || mib.value > UNITS_MAX / MIB)
        return;
    prose_add(&wait->detail, " Partition %s allows %s for each %s.",
              partition_name(wait, partition).text, human_size(mib.value * MIB).text,
              node_mib.known ? "node" : "CPU");
    wait_offer_memory(wait, node_mib.value);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Whether it leaves the job too few of the nodes that it could run on. */
static bool is_in_the_way(struct wait *wait, const char *reservation)
{
    struct arena *arena = &wait->controller->arena;
    const char *named = wait_value(wait, wait_own_line(wait), "ReqNodes");
    const char *partition = wait_partition(wait, "TotalNodes", units_parse_count);
    struct hostlist usable, reserved;
    if (!hostlist_expand(&usable, arena, *named ? named : wait_value(wait, partition, "Nodes")) ||
        !hostlist_expand(&reserved, arena, wait_value(wait, reservation, "Nodes")) ||
        !usable.count || !reserved.count)
        return false;
    qsort(reserved.names, reserved.count, sizeof *reserved.names, by_name);
    size_t left = 0;
    for (size_t i = 0; i < usable.count; i++)
        left += !bsearch(&usable.names[i], reserved.names, reserved.count, sizeof *reserved.names,
                         by_name);
    return left < usable.count && (*named || (int64_t)left < int_or(wait->run->nodes, 1));
}

static int64_t moment_of(struct wait *wait, const char *reservation, const char *key)
{
    return units_parse_time(wait_value(wait, reservation, key)).value;
}

/* The first that begins before the job could end, or NULL. */
static const char *first_obstacle(struct wait *wait, int64_t now)
{
    struct lines reservations = controller_show(wait->controller, "reservation");
    const char *first = NULL;
    int64_t before = now + int_or(wait->run->time_limit_s, UNITS_MAX);
    for (size_t i = 0; i < reservations.count; i++) {
        const char *line = reservations.items[i];
        if (moment_of(wait, line, "StartTime") < before && moment_of(wait, line, "EndTime") > now &&
            !strstr(line, " CoreIDs=") && is_in_the_way(wait, line) &&
            !list_has(wait_value(wait, wait_own_line(wait), "Reservation"),
                      wait_value(wait, line, "ReservationName"))) {
            first = line;
            before = moment_of(wait, line, "StartTime");
        }
    }
    return first;
}

void explain_maintenance(struct wait *wait)
{
    int64_t now = time(NULL);
    const char *reservation = first_obstacle(wait, now);
    if (!reservation)
        return;
    int64_t start = moment_of(wait, reservation, "StartTime");
    bool is_maintenance = list_has(wait_value(wait, reservation, "Flags"), "MAINT");
    prose_add(&wait->detail, " %s the %s \"%s\", from %s to %s.",
              start > now ? "Its time limit reaches into" : "Its nodes are kept for",
              is_maintenance ? "maintenance" : "reservation",
              wait_name(wait_value(wait, reservation, "ReservationName")).text,
              human_moment(start).text, human_moment(moment_of(wait, reservation, "EndTime")).text);
    wait_offer_time_min(wait, start - now - max(START_MARGIN_S, (start - now) / 20));
}

void explain_nodes(struct wait *wait)
{
    explain_maintenance(wait);
    if (*wait->detail.text)
        return;
    if (strstr(wait->run->reason, "maintenance")) {
        prose_add(&wait->detail, " Only a job that ends before that begins can start.");
        return;
    }
    const char *named = wait_value(wait, wait_own_line(wait), "ReqNodes");
    prose_add(&wait->detail, " \"sinfo -R\" says which nodes are down, and why.");
    if (!*named)
        return;
    prose_add(&wait->detail, " It asks for %s by name.", wait_name(named).text);
    wait_offer(wait, "If other nodes will do", "ReqNodeList", "");
}

void explain_reservation(struct wait *wait)
{
    const char *name = wait_value(wait, wait_own_line(wait), "Reservation");
    if (!*name)
        return;
    const char *reservation =
        controller_find(wait->controller, controller_show(wait->controller, "reservation"),
                        "ReservationName", name);
    if (reservation)
        prose_add(&wait->detail, " Reservation \"%s\" has %s, from %s to %s.", wait_name(name).text,
                  wait_name(wait_value(wait, reservation, "Nodes")).text,
                  human_moment(moment_of(wait, reservation, "StartTime")).text,
                  human_moment(moment_of(wait, reservation, "EndTime")).text);
    wait_offer(wait, "To let it run outside the reservation", "ReservationName", "");
}

/* "matlab:2,ansys@db*4", or with "|" between those of which one would do. */
void explain_licences(struct wait *wait)
{
    char *rest = must(arena_printf(&wait->controller->arena, "%s",
                                   wait_value(wait, wait_own_line(wait), "Licenses")));
    for (char *item; rest && *rest && (item = strsep(&rest, ",;|"));) {
        const char *name = strsep(&item, ":*=");
        int64_t wanted = int_or(units_parse_count(item), 1);
        const char *licence = controller_find(
            wait->controller, controller_show(wait->controller, "licenses"), "LicenseName", name);
        int64_t unused =
            wait_number(wait, licence, "Free").value - wait_number(wait, licence, "Reserved").value;
        if (licence && unused < wanted)
            prose_add(&wait->detail, " Of %s it needs %s, and the cluster has %s, with %s free.",
                      wait_name(name).text, human_count(wanted).text,
                      human_count(wait_number(wait, licence, "Total").value).text,
                      human_count(max(0, unused)).text);
    }
}
