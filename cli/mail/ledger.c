/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/mail/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/text_stream.h"
#include "shared/user/text/human.h"

#define LEDGER_MAX_BYTES GIB
#define KEY_DIGITS 16
#define NAME_COLUMNS 60

struct ledger_entry {
    int64_t uid;
    uint64_t key;
    int64_t time;
};

static int by_user_and_key(const void *left, const void *right)
{
    const struct ledger_entry *a = left, *b = right;
    int order = compare_numbers(a->uid, b->uid);
    return order ? order : (a->key > b->key) - (a->key < b->key);
}

static bool parse_line(struct ledger_entry *entry, char *line)
{
    maybe_int time = units_parse_count(strsep(&line, " "));
    maybe_int uid = units_parse_count(strsep(&line, " "));
    if (!time.known || !uid.known || !line || strspn(line, "0123456789abcdef") != KEY_DIGITS)
        return false;
    *entry = (struct ledger_entry){uid.value, strtoull(line, NULL, 16), time.value};
    return true;
}

static bool parse(struct ledger *ledger, char *text)
{
    size_t capacity = 0;
    for (size_t number = 1; text; number++) {
        char *line = strsep(&text, "\n");
        if (!*line)
            continue;
        ledger->entries = must(arena_grow(&ledger->arena, ledger->entries, ledger->count, &capacity,
                                          sizeof *ledger->entries));
        if (!parse_line(&ledger->entries[ledger->count++], line))
            return print_error("%s:%zu: this line is damaged; mend or remove it", ledger->path,
                               number);
    }
    if (ledger->count)
        qsort(ledger->entries, ledger->count, sizeof *ledger->entries, by_user_and_key);
    return true;
}

static bool cannot(const struct ledger *ledger, const char *verb)
{
    print_error("cannot %s %s: %s", verb, ledger->path, strerror(errno));
    print_hint("It says who has been told what. digest_dir= on the plugin's line sets its folder.");
    return false;
}

bool ledger_open(struct ledger *ledger, const char *folder, const char *name, bool to_write)
{
    *ledger = (struct ledger){.fd = -1};
    snprintf(ledger->path, sizeof ledger->path, "%s/%s", folder, name);
    if (to_write && mkdir(folder, 0755) < 0 && errno != EEXIST)
        return cannot(ledger, "make");
    int access = to_write ? O_RDWR | O_CREAT | O_APPEND : O_RDONLY;
    ledger->fd = open(ledger->path, access | O_NOFOLLOW | O_CLOEXEC, 0640);
    if (ledger->fd < 0)
        return (!to_write && errno == ENOENT) || cannot(ledger, "open");
    if (to_write && flock(ledger->fd, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? print_error("another digest is at work on %s", ledger->path)
                                    : cannot(ledger, "lock");
    struct buffer text = {0};
    bool is_read = file_read(&text, ledger->fd, LEDGER_MAX_BYTES) || cannot(ledger, "read");
    if (is_read && to_write && text.length && text.bytes[text.length - 1] != '\n')
        is_read = file_write(ledger->fd, "\n", 1) || cannot(ledger, "write");
    is_read = is_read && parse(ledger, text.bytes);
    free(text.bytes);
    return is_read;
}

void ledger_close(struct ledger *ledger)
{
    if (ledger->fd >= 0)
        close(ledger->fd);
    arena_free(&ledger->arena);
}

/* The first entry that does not come before this one. */
static size_t place_of(const struct ledger *ledger, struct ledger_entry entry)
{
    size_t low = 0, high = ledger->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_user_and_key(&ledger->entries[middle], &entry) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool ledger_has(const struct ledger *ledger, uid_t uid, uint64_t key)
{
    struct ledger_entry wanted = {.uid = uid, .key = key};
    size_t place = place_of(ledger, wanted);
    return place < ledger->count && by_user_and_key(&ledger->entries[place], &wanted) == 0;
}

int64_t ledger_last_time(const struct ledger *ledger, uid_t uid)
{
    int64_t last = 0;
    for (size_t i = place_of(ledger, (struct ledger_entry){.uid = uid});
         i < ledger->count && ledger->entries[i].uid == uid; i++)
        last = max(last, ledger->entries[i].time);
    return last;
}

bool ledger_record(struct ledger *ledger, time_t now, uid_t uid, const struct topic topics[],
                   size_t count)
{
    ledger->length_before = lseek(ledger->fd, 0, SEEK_END);
    if (ledger->length_before < 0)
        return cannot(ledger, "write");
    struct text_stream lines;
    FILE *out = text_stream_open(&lines);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%" PRId64 " %u %0*" PRIx64 " %s\n", (int64_t)now, uid, KEY_DIGITS,
                topics[i].key, human_text(topics[i].name, CHARSET_ASCII, NAME_COLUMNS).text);
    text_stream_close(&lines);
    bool is_written = file_write(ledger->fd, lines.text, lines.length) && fsync(ledger->fd) == 0;
    if (!is_written) {
        cannot(ledger, "write");
        ledger_retract(ledger);
    }
    text_stream_free(&lines);
    return is_written;
}

void ledger_retract(struct ledger *ledger)
{
    if (ftruncate(ledger->fd, ledger->length_before) < 0)
        cannot(ledger, "shorten");
}
