/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/spool/state.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/gpu/tally.h"
#include "shared/core/store/spool.h"

/* Saves alternate between the two halves of one sparse file, so one is always whole. (Replacing the
 * file by rename would do that too, but makes ext4 write it to disk each time.) */
#define HALF_BYTES ((size_t)8 << 20)
#define FORMAT_BY_KEY UINT64_C(2)

static const struct member facts_members[] = {
    MEMBER(struct job_facts, id),
    MEMBER(struct job_facts, uid),
    MEMBER(struct job_facts, gid),
    MEMBER(struct job_facts, first_seen),
    MEMBER(struct job_facts, boot_id),
    MEMBER(struct job_facts, cluster),
    MEMBER(struct job_facts, sluid),
    MEMBER(struct job_facts, array_job_id),
    MEMBER(struct job_facts, array_task_id),
    MEMBER(struct job_facts, is_head),
    MEMBER(struct job_facts, head_elsewhere),
    MEMBER(struct job_facts, batch_stepd),
    MEMBER(struct job_facts, has_had_prolog),
    MEMBER(struct job_facts, has_had_extern),
    MEMBER(struct job_facts, batch_ended_at),
    MEMBER(struct job_facts, ended_at),
    MEMBER(struct job_facts, is_lost),
    MEMBER(struct job_facts, looks),
    MEMBER(struct job_facts, cores),
    MEMBER(struct job_facts, threads_per_core),
    MEMBER(struct job_facts, mem_mib),
    MEMBER(struct job_facts, typed_mem_bytes),
    MEMBER(struct job_facts, typed_time_s),
    MEMBER(struct job_facts, gpus_from_prolog),
    MEMBER(struct job_facts, gpus.indices),
    MEMBER(struct job_facts, gpus.shared),
    MEMBER(struct job_facts, gpus.uuids),
    MEMBER_STRUCT(struct job_facts, log, job_log_members),
#define SCRIPT_FACT(member, key, unit, largest) MEMBER(struct job_facts, script.member),
#include "shared/core/capture/script_facts.def"
#undef SCRIPT_FACT
};

/* The job's strings of any length. Each is a section. */
static const struct {
    const char *name;
    size_t offset;
} texts[] = {
    {"start_reply", offsetof(struct job, start_reply)},
    {"groups", offsetof(struct job, groups)},
    {"last_node_list", offsetof(struct job, last_node_list)},
};

struct text {
    const char *text;
};

static const struct member text_members[] = {MEMBER(struct text, text)};

static void write_job(struct encoder *encoder, const struct job *job)
{
    keyed_write(encoder, "job", MEMBERS(facts_members), &job->facts);
    meter_save(&job->meter, encoder);
    keyed_write(encoder, "gpus", gpu_tally_members, &job->gpu_tally);
    keyed_write(encoder, "energy", energy_totals_members, &job->energy.totals);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *(char *const *)((const char *)job + texts[i].offset);
        if (text)
            keyed_write(encoder, texts[i].name, MEMBERS(text_members), &(struct text){text});
    }
}

static void read_text(char **place, const struct keyed_section *section)
{
    struct text saved = {""};
    keyed_read(section, MEMBERS(text_members), &saved);
    job_replace_text(place, saved.text);
}

static void read_job(struct job *job, const char *at, const char *end)
{
    struct keyed_section section;
    while (keyed_take_section(&section, &at, end)) {
        if (text_is(section.name, "job"))
            keyed_read(&section, MEMBERS(facts_members), &job->facts);
        if (text_is(section.name, "gpus"))
            keyed_read(&section, gpu_tally_members, &job->gpu_tally);
        if (text_is(section.name, "energy"))
            keyed_read(&section, energy_totals_members, &job->energy.totals);
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            if (text_is(section.name, texts[i].name))
                read_text((char **)((char *)job + texts[i].offset), &section);
        meter_restore(&job->meter, &section);
    }
}

static size_t word_count(const struct save_header *header)
{
    return (sizeof *header + header->length + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static uint64_t checksum_of(const uint64_t words[], size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 1; i < count; i++)
        sum = (sum << 7 | sum >> 57) * 3 + words[i];
    return sum;
}

static bool write_save(int fd, uint64_t saves, const struct buffer *body)
{
    struct save_header header = {.format = FORMAT_BY_KEY, .saves = saves, .length = body->length};
    size_t count = word_count(&header), size = count * sizeof(uint64_t);
    uint64_t *words = size <= HALF_BYTES ? calloc(1, size) : NULL;
    if (!words)
        return false;
    memcpy(mempcpy(words, &header, sizeof header), body->bytes, body->length);
    words[0] = checksum_of(words, count);
    bool written = pwrite(fd, words, size, (off_t)((saves - 1) % 2 * HALF_BYTES)) == (ssize_t)size;
    free(words);
    return written;
}

bool state_save(struct job *job, int spool)
{
    int fd = openat(spool, job_file(job->facts.id, SUFFIX_STATE).name,
                    O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    struct encoder encoder = {0};
    write_job(&encoder, job);
    bool saved = !encoder.failed && write_save(fd, job->saves + 1, &encoder.out);
    job->saves += saved;
    free(encoder.out.bytes);
    close(fd);
    return saved;
}

static bool load_save(struct job *job, int fd, off_t offset, const struct save_header *header)
{
    if (header->format != FORMAT_BY_KEY || header->length > HALF_BYTES)
        return false;
    size_t count = word_count(header), size = count * sizeof(uint64_t);
    uint64_t *words = malloc(size);
    bool is_whole = words && pread(fd, words, size, offset) == (ssize_t)size &&
                    checksum_of(words, count) == header->checksum;
    if (is_whole) {
        const char *body = (const char *)words + sizeof *header;
        read_job(job, body, body + header->length);
    }
    free(words);
    return is_whole;
}

bool state_load_file(struct job *job, int spool, const char *name)
{
    int fd = openat(spool, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct save_header headers[2] = {0};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (pread(fd, &headers[i], sizeof *headers, (off_t)(i * HALF_BYTES)) != sizeof *headers)
            headers[i] = (struct save_header){0};
    size_t newer = headers[1].saves > headers[0].saves;
    bool loaded = false;
    for (size_t tries = 0; tries < COUNT_OF(headers) && !loaded; tries++) {
        size_t i = (newer + tries) % COUNT_OF(headers);
        loaded = headers[i].saves && load_save(job, fd, (off_t)(i * HALF_BYTES), &headers[i]);
        job->saves = loaded ? headers[i].saves : 0;
    }
    close(fd);
    return loaded;
}

bool state_load(struct job *job, int spool, uint32_t job_id)
{
    return state_load_file(job, spool, job_file(job_id, SUFFIX_STATE).name);
}

void state_remove(int spool, uint32_t job_id)
{
    static const char *const suffixes[] = {SUFFIX_SOCKET, SUFFIX_LOOK, SUFFIX_LATE, SUFFIX_OVER,
                                           SUFFIX_STATE};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        job_file_remove(spool, job_id, suffixes[i]);
}

struct job_file state_unanswered_file(const struct job_facts *facts)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, "%" PRId64 SPOOL_UNANSWERED_SUFFIX, (int64_t)facts->first_seen);
    return job_file(facts->id, suffix);
}

void state_keep_unanswered(int spool, const struct job_facts *facts)
{
    renameat(spool, job_file(facts->id, SUFFIX_STATE).name, spool,
             state_unanswered_file(facts).name);
}
