/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/common/protocol/order.h"

#include <stdlib.h>

#include "shared/core/util/child.h"

#define LARGEST_ERRNO 4095

static const struct member order_rows[] = {
    MEMBER(struct order, capture),
    MEMBER(struct order, naming_wait_ms),
    MEMBER(struct order, node),
    MEMBER(struct order, job_id),
    MEMBER(struct order, array_job_id),
    MEMBER(struct order, array_task_id),
    MEMBER(struct order, first_seen),
    MEMBER_STRUCT(struct order, log, job_log_members),
    MEMBER(struct order, log_wait_ms),
    MEMBER(struct order, parts_wait_ms),
    MEMBER(struct order, receipt_wait_ms),
    MEMBER(struct order, store_socket),
    MEMBER(struct order, store_locks),
    MEMBER(struct order, log_locks),
    MEMBER(struct order, gather_locks),
    MEMBER(struct order, naming_locks),
};
const struct members order_members = {order_rows, COUNT_OF(order_rows)};

static const struct member answer_members[] = {
    MEMBER_UP_TO(struct answer, store.outcome, RESULT_FAILED),
    MEMBER_UP_TO(struct answer, store.error, LARGEST_ERRNO),
    MEMBER_UP_TO(struct answer, receipt.outcome, RESULT_FAILED),
    MEMBER_UP_TO(struct answer, receipt.error, LARGEST_ERRNO),
    MEMBER(struct answer, receipt_awaits_store),
    MEMBER(struct answer, has_cause),
    MEMBER_STRUCT(struct answer, cause, cause_members),
};

void answer_send(int fd, const struct answer *news)
{
    struct encoder encoder = {0};
    keyed_write(&encoder, "answer", MEMBERS(answer_members), news);
    if (!encoder.failed)
        file_write(fd, encoder.out.bytes, encoder.out.length);
    free(encoder.out.bytes);
}

void answer_read(struct answer *answer, const struct buffer *sent)
{
    struct keyed_section section;
    const char *at = sent->bytes;
    while (at && keyed_take_section(&section, &at, sent->bytes + sent->length))
        keyed_read(&section, MEMBERS(answer_members), answer);
}

bool order_grant_store(int socket, int store)
{
    return packet_send(socket, "", 1, &store, store >= 0);
}

bool order_await_store(int socket, int *store)
{
    int fds[PACKET_MAX_FDS] = {-1};
    size_t count = 0;
    char byte = 0;
    struct iovec into = {&byte, 1};
    bool is_granted = packet_receive(socket, into, fds, &count, MSG_PEEK) == 1;
    *store = fds[0];
    return is_granted;
}
