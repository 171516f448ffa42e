#include "plugin/sinks/publish.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "plugin/os/clock.h"
#include "plugin/protocol/log.h"
#include "shared/util/privilege.h"

struct order {
    const struct node *node;
    uid_t uid;
    gid_t gid;
    const char *text;
};

/* Without a spool there are no slots, and no limit. */
static bool take_slot(const struct node *node, enum slot slot, uid_t uid)
{
    return lock_slot(node->spool, slot, uid, now_ms() + LINGER_MS) >= 0 || errno != EAGAIN;
}

bool publish_enter(struct user_folder *folder, const struct node *node, enum slot slot, uid_t uid,
                   gid_t gid)
{
    const char *store = node->settings.store;
    struct error error;
    if (!store) {
        error_set(&error, "no store= is set");
    } else if (!take_slot(node, slot, uid) || !take_slot(node, SLOT_STORE, uid)) {
        error_set(&error, "too many writers are stuck in it");
    } else {
        close(node->spool);
        int store_fd = store_prepare(store, uid);
        if (!privilege_drop(&(struct identity){.uid = uid, .gid = gid}))
            error_set(&error, "cannot become uid %u", uid);
        else if (store_enter(folder, store, store_fd, &error))
            return true;
    }
    fputs(error.text, stdout);
    return false;
}

static bool deliver_order(const void *argument)
{
    const struct order *order = argument;
    struct user_folder folder;
    struct error error;
    if (!publish_enter(&folder, order->node, SLOT_USERS_STORE, order->uid, order->gid))
        return false;
    if (store_publish(&folder, order->text, strlen(order->text), &error))
        return true;
    printf("%s: %s", order->node->settings.store, error.text);
    return false;
}

void publish_start(struct child *child, const struct node *node, uid_t uid, gid_t gid,
                   const char *text)
{
    child_discard(child);
    if (text)
        child_start(child, deliver_order, &(struct order){node, uid, gid, text}, node->spool);
}

void publish_log_failure(const struct child *child, const char *consequence)
{
    const char *reason = child->pid ? "it does not answer" : "the writer failed";
    log_error(TOPIC_STORE, "cannot write to the store (%s); %s",
              child->length ? child->output : reason, consequence);
}
