#include "plugin/measure/ledger.h"

#include <stdlib.h>

#include "shared/util/base.h"

/* This bounds the time of a scan, whatever a job forks. */
#define MAX_ACCOUNTS 8192

void ledger_open(struct ledger *ledger, pid_t stepd, const struct counters *baseline)
{
    *ledger = (struct ledger){.root = {.pid = stepd, .last.counters = *baseline}};
}

void ledger_close(struct ledger *ledger)
{
    free(ledger->accounts);
    *ledger = (struct ledger){0};
}

static struct account *find(struct ledger *ledger, pid_t pid)
{
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->accounts[i].pid == pid)
            return &ledger->accounts[i];
    return pid == ledger->root.pid ? &ledger->root : NULL;
}

void ledger_add(void *ledger, int64_t pid)
{
    struct ledger *books = ledger;
    if (pid <= 0 || books->count == MAX_ACCOUNTS || find(books, (pid_t)pid))
        return;
    if (books->count == books->capacity) {
        size_t capacity = 2 * books->capacity + 4;
        struct account *larger = reallocarray(books->accounts, capacity, sizeof *larger);
        if (!larger)
            return;
        books->accounts = larger;
        books->capacity = capacity;
    }
    books->accounts[books->count++] = (struct account){.pid = (pid_t)pid};
}

static void note_gain(struct account *account, struct counters now)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        account->gain.of[i] = max(0, now.of[i] - account->last.counters.of[i]);
        account->last.counters.of[i] += account->gain.of[i];
    }
}

static void read_account(struct ledger *ledger, struct account *account)
{
    struct process now;
    account->gone =
        !process_read(&now, account->pid) || (account->seen && now.birth != account->last.birth);
    if (account->gone)
        return;
    note_gain(account, now.counters);
    now.counters = account->last.counters;
    account->last = now;
    account->seen = true;
    ledger->has_io |= now.has_io;
}

static struct account *heir_of(struct ledger *ledger, struct account *account)
{
    for (size_t depth = 0; account && account->gone && depth <= ledger->count; depth++)
        account = account->seen ? find(ledger, account->last.parent) : NULL;
    return account && !account->gone ? account : NULL;
}

static void book_gain(struct ledger *ledger, struct account *account)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        int64_t gain = max(0, account->gain.of[i] - account->old_debt.of[i]);
        ledger->total.of[i] += max(0, gain - account->debt.of[i]);
        account->old_debt.of[i] = max(0, account->debt.of[i] - gain);
        account->debt.of[i] = account->gain.of[i] = 0;
    }
}

void ledger_settle(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++) {
        struct account *account = &ledger->accounts[i];
        struct account *heir = account->gone ? heir_of(ledger, account) : NULL;
        for (size_t j = 0; heir && j < COUNTER_COUNT; j++)
            heir->debt.of[j] += account->last.counters.of[j] + account->old_debt.of[j];
    }
    size_t kept = 0;
    for (size_t i = 0; i < ledger->count; i++) {
        if (ledger->accounts[i].gone)
            continue;
        book_gain(ledger, &ledger->accounts[i]);
        ledger->accounts[kept++] = ledger->accounts[i];
    }
    ledger->count = kept;
    book_gain(ledger, &ledger->root);
}

static struct memory_sums sum_memory(const struct ledger *ledger)
{
    struct memory_sums sums = {0};
    int64_t shared = 0;
    for (size_t i = 0; i < ledger->count; i++) {
        const struct process *process = &ledger->accounts[i].last;
        sums.working += process->private_bytes;
        shared = max(shared, process->shared_bytes);
        sums.high_water = max(sums.high_water, process->high_water_bytes - process->file_bytes);
        sums.file_bytes = max(sums.file_bytes, process->file_bytes);
    }
    sums.working += shared;
    return sums;
}

/* Parents come before their children, so a child that is reaped during the scan is never counted
 * both in itself and in its parent. slurmstepd is costly to read, and has news only when it has
 * reaped a task. */
bool ledger_scan(struct ledger *ledger, bool follow_children, bool read_root,
                 struct memory_sums *memory)
{
    struct counters reaped;
    read_root |= ledger->root.old_debt.of[COUNTER_READ] > 0;
    for (size_t i = 0; !read_root && i < ledger->count; i++)
        read_root =
            (!ledger->accounts[i].seen || ledger->accounts[i].last.parent == ledger->root.pid) &&
            !process_exists(ledger->accounts[i].pid);
    bool alive = read_root ? process_read_reaped(&reaped, ledger->root.pid)
                           : process_exists(ledger->root.pid);
    if (read_root && alive)
        note_gain(&ledger->root, reaped);

    for (size_t i = 0; i < ledger->count; i++) {
        read_account(ledger, &ledger->accounts[i]);
        if (follow_children && !ledger->accounts[i].gone)
            process_each_child(ledger->accounts[i].pid, ledger_add, ledger);
    }
    ledger_settle(ledger);
    *memory = sum_memory(ledger);
    return alive;
}
