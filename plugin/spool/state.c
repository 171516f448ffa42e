#include "plugin/spool/state.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/os/clock.h"
#include "plugin/os/sysfile.h"
#include "plugin/protocol/rendezvous.h"

/* Saves alternate between two slots of one sparse file. Replacing the file by rename would make
 * ext4 write it to disk each time. */
#define SLOT_BYTES ((size_t)8 << 20)
/* Raise this when a saved struct changes without changing its size. */
#define STATE_VERSION 1
#define LAYOUT                                                                          \
    (STATE_VERSION ^ sizeof(struct job_facts) << 8 ^ sizeof(struct meter_state) << 24 ^ \
     sizeof(struct step_state) << 40 ^ sizeof(struct gpu_account) << 52)

struct header {
    uint64_t checksum; /* of all that follows it */
    uint64_t layout;
    uint64_t saves;
    uint32_t gpu_count;
    uint32_t step_count;
    uint64_t reply_size; /* with its NUL */
};

static size_t size_of(const struct header *header)
{
    size_t size = sizeof *header + sizeof(struct job_facts) + sizeof(struct meter_state) +
                  header->gpu_count * sizeof(struct gpu_account) +
                  header->step_count * sizeof(struct step_state) + header->reply_size;
    return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

static uint64_t checksum(const uint64_t *words, size_t size)
{
    uint64_t sum = 0;
    for (size_t i = 1; i < size / sizeof *words; i++)
        sum = (sum << 7 | sum >> 57) * 3 + words[i];
    return sum;
}

bool state_save(struct job *job, int spool)
{
    struct header header = {
        .layout = LAYOUT,
        .saves = job->saves + 1,
        .gpu_count = (uint32_t)job->gpu_tally.count,
        .step_count = (uint32_t)job->meter.step_count,
        .reply_size = job->start_reply ? strlen(job->start_reply) + 1 : 0,
    };
    size_t size = size_of(&header);
    uint64_t *words = size <= SLOT_BYTES ? calloc(1, size) : NULL;
    if (!words)
        return false;
    char *at = mempcpy(words, &header, sizeof header);
    at = mempcpy(at, &job->facts, sizeof job->facts);
    at = mempcpy(at, &job->meter.state, sizeof job->meter.state);
    at = mempcpy(at, job->gpu_tally.accounts, header.gpu_count * sizeof(struct gpu_account));
    for (size_t i = 0; i < header.step_count; i++)
        at = mempcpy(at, &job->meter.steps[i].state, sizeof(struct step_state));
    if (job->start_reply)
        memcpy(at, job->start_reply, header.reply_size);
    words[0] = checksum(words, size);

    int fd = openat(spool, job_file(job->facts.id, SUFFIX_STATE).name,
                    O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool saved =
        fd >= 0 && pwrite(fd, words, size, (off_t)(job->saves % 2 * SLOT_BYTES)) == (ssize_t)size;
    job->saves += saved;
    if (fd >= 0)
        close(fd);
    free(words);
    return saved;
}

static struct header *read_slot(int fd, size_t slot)
{
    struct header header;
    off_t offset = (off_t)(slot * SLOT_BYTES);
    if (pread(fd, &header, sizeof header, offset) != sizeof header || header.layout != LAYOUT ||
        header.gpu_count > GPU_MAX_DEVICES || header.reply_size > SLOT_BYTES ||
        size_of(&header) > SLOT_BYTES)
        return NULL;
    size_t size = size_of(&header);
    void *words = malloc(size);
    if (words && pread(fd, words, size, offset) == (ssize_t)size &&
        checksum(words, size) == header.checksum)
        return words;
    free(words);
    return NULL;
}

static const char *take(void *to, const char *from, size_t size)
{
    memcpy(to, from, size);
    return from + size;
}

static void restore(struct job *job, const struct header *header)
{
    const char *at = take(&job->facts, (const char *)(header + 1), sizeof job->facts);
    at = take(&job->meter.state, at, sizeof job->meter.state);
    at = take(job->gpu_tally.accounts, at, header->gpu_count * sizeof(struct gpu_account));
    job->gpu_tally.count = header->gpu_count;
    for (size_t i = 0; i < header->step_count; i++) {
        struct step_state step;
        at = take(&step, at, sizeof step);
        meter_adopt(&job->meter, &step);
    }
    job->start_reply = header->reply_size ? strdup(at) : NULL;
    job->saves = header->saves;
}

bool state_load(struct job *job, int spool, uint32_t job_id)
{
    int fd = openat(spool, job_file(job_id, SUFFIX_STATE).name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct header *first = read_slot(fd, 0), *second = read_slot(fd, 1);
    const struct header *latest =
        !first || (second && second->saves > first->saves) ? second : first;
    bool loaded = latest != NULL;
    if (loaded)
        restore(job, latest);
    free(first);
    free(second);
    close(fd);
    return loaded;
}

void state_remove(int spool, uint32_t job_id)
{
    static const char *const suffixes[] = {SUFFIX_SOCKET, SUFFIX_LATE, SUFFIX_STATE};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        unlinkat(spool, job_file(job_id, suffixes[i]).name, 0);
}

static void read_boot_id(struct job_facts *facts)
{
    struct sysfile file;
    sysfile_read(&file, "/proc/sys/kernel/random/boot_id");
    snprintf(facts->boot_id, sizeof facts->boot_id, "%.36s", file.text);
}

void job_begin(struct job *job, uint32_t job_id, uid_t uid, gid_t gid)
{
    job->facts.id = job_id;
    job->facts.uid = uid;
    job->facts.gid = gid;
    job->facts.first_seen = clock_us(CLOCK_REALTIME) / USEC_PER_SEC;
    job->meter.state.origin_ms = now_ms();
    read_boot_id(&job->facts);
}

bool job_predates_boot(const struct job *job)
{
    struct job_facts now;
    read_boot_id(&now);
    return strcmp(now.boot_id, job->facts.boot_id) != 0;
}

void job_free(struct job *job)
{
    meter_free(&job->meter);
    free(job->start_reply);
    memset(job, 0, sizeof *job);
}
