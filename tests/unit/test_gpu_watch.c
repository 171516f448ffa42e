/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a job's allocation to its GPUs' figures, with stand-ins for NVML, /proc, sysfs and time. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/root/gpu/nvidia.h"
#include "plugin/root/gpu/nvml_api.h"
#include "plugin/root/gpu/probe.h"
#include "plugin/root/gpu/watch.h"
#include "plugin/root/job/events.h"
#include "plugin/root/recorder/gpus.h"
#include "shared/core/slurm/conf_file.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/files.h"

#define PATIENCE_MS 60000
#define PAUSE_MS 5

static char folder[] = "/tmp/gpus.XXXXXX";
static struct settings settings;
static struct gpu_targets targets;
static struct error error;
static int64_t skipped_ms;

static const char *path_of(const char *name)
{
    return TEXT("%s/%s", folder, name);
}

/* By rename, since a sampler may be reading it. */
static void put(const char *name, const char *text)
{
    char *path = TEXT("%s", path_of(name));
    for (char *slash = path + sizeof folder; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    int fd = open(path_of("new"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_true(fd >= 0 && file_write(fd, text, strlen(text)));
    close(fd);
    assert_int_equal(rename(path_of("new"), path), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    return walk->level ? remove(path) : 0;
}

static int64_t real_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * USEC_PER_SEC + now.tv_nsec / 1000;
}

static int64_t hurried_clock(clockid_t clock)
{
    return real_clock(clock) + skipped_ms * 1000;
}

static int64_t stopped_clock(clockid_t clock)
{
    (void)clock;
    return (skipped_ms + 1) * 1000;
}

/* Starts a node with these lines for the NVML stand-in, and a Slurm that gives out four GPUs. */
static void begin_node(const char *devices, int64_t (*clock)(clockid_t))
{
    nvidia_close_all();
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    char *self = realpath("/proc/self/exe", NULL);
    assert_int_equal(symlink(conf_file_beside(self, "stand_in_nvml.so").text, path_of("nvml.so")),
                     0);
    free(self);
    put("devices", devices);
    put("slurm.conf", "NodeName=n1 Gres=gpu:4\n");
    put("gres.conf", "Name=gpu File=/dev/nvidia[0-3]\n");
    char *words[] = {TEXT("nvml=%s/nvml.so", folder), TEXT("sysfs=%s/sys", folder)};
    settings_parse(&settings, COUNT_OF(words), words, NULL);
    skipped_ms = 0;
    clock_replace(clock);
}

static void list_in_proc(int bus, int minor, int slices)
{
    put(TEXT("proc/driver/nvidia/gpus/0000:%02d:00.0/information", bus),
        TEXT("Model: \t\t Stand-in GPU\nIRQ:   \t\t 9\nGPU UUID: \t GPU-%d\nDevice Minor: \t %d\n",
             minor, minor));
    for (int i = 0; i < slices; i++)
        put(TEXT("proc/driver/nvidia/capabilities/gpu%d/mig/gi%d/ci0/access", minor, i + 1), "");
}

static void put_amd(int number, const char *name, const char *text)
{
    put(TEXT("sys/bus/pci/drivers/amdgpu/0000:c%d:00.0/%s", number, name), text);
}

static void add_amd(int number, const char *pci_id, int watts)
{
    put("gres.conf", "Name=gpu File=/dev/dri/renderD[128-131]\n");
    put_amd(number, "device", pci_id);
    put_amd(number, "gpu_busy_percent", "40\n");
    put_amd(number, TEXT("drm/renderD%d/dev", 128 + number), "");
    put_amd(number, "hwmon/hwmon1/power1_average", TEXT("%d000000\n", watts));
}

static bool was_opened(int minor)
{
    return access(path_of(TEXT("opened-%d", minor)), F_OK) == 0;
}

static bool can_be_reset(int minor)
{
    int fd = open(path_of(TEXT("opened-%d", minor)), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    bool is_free = flock(fd, LOCK_EX | LOCK_NB) == 0;
    close(fd);
    return is_free;
}

static struct gpu_assignment assignment_of(struct gpu_allocation allocation)
{
    return (struct gpu_assignment){.allocation = allocation,
                                   .settings = &settings,
                                   .slurm_conf = path_of("slurm.conf"),
                                   .node = "n1",
                                   .slot_fd = -1};
}

static enum gpu_opening open_targets(struct gpu_allocation allocation)
{
    struct gpu_assignment assignment = assignment_of(allocation);
    return gpu_targets_open(&targets, &assignment, &error);
}

static void sample_after(struct gpu_tally *tally, int64_t ms)
{
    skipped_ms += ms;
    for (size_t i = 0; i < targets.count; i++) {
        gpu_target_sample(&targets.items[i], 11 * MS_PER_SEC);
        gpu_tally_add(tally, &targets.items[i].sample);
    }
}

/* The first row, after ten seconds of watching. */
static struct gpu_usage usage_of(struct gpu_allocation allocation)
{
    struct gpu_tally tally = {0};
    assert_int_equal(open_targets(allocation), GPUS_OPENED);
    sample_after(&tally, 0);
    sample_after(&tally, 10 * MS_PER_SEC);
    return gpu_tally_usage(&tally, 0);
}

#define ALLOCATED(...) ((struct gpu_allocation){.indices = __VA_ARGS__})

TEST(only_the_jobs_device_is_ever_opened)
{
    begin_node("1 30 5 0\n0 90 7 0\n", stopped_clock);
    list_in_proc(0, 1, 0);
    list_in_proc(1, 0, 0);
    struct gpu_usage usage = usage_of(ALLOCATED(1));
    assert_string_equal(usage.uuid, "GPU-0");
    assert_known(usage.util_permille, 900);
    assert_known(usage.mem_peak_bytes, 7 * MIB);
    assert_false(can_be_reset(0));
    assert_false(was_opened(1));
}

TEST(a_driver_that_finds_nothing_after_a_detached_start_is_started_plainly)
{
    begin_node("0 90 7 0\n", stopped_clock);
    list_in_proc(0, 0, 0);
    put("fault", "blind");
    assert_known(usage_of(ALLOCATED(1)).util_permille, 900);
}

TEST(without_the_drivers_list_the_other_devices_are_closed_again)
{
    begin_node("1 30 0 0\n0 90 0 0\n", stopped_clock);
    assert_known(usage_of(ALLOCATED(2)).util_permille, 300);
    assert_true(can_be_reset(0));
    assert_false(can_be_reset(1));
}

TEST(a_gpu_that_only_decodes_is_in_use)
{
    begin_node("0 0 0 0 0 60\n", stopped_clock);
    struct gpu_usage usage = usage_of(ALLOCATED(1));
    assert_known(usage.util_permille, 600);
    assert_known(usage.media_permille, 600);
    assert_known(usage.idle_s, 0);
    assert_false(gpu_was_idle(&usage));
}

TEST(slurms_uuid_overrules_the_order_and_a_wrong_one_gives_no_figures)
{
    begin_node("0 90 0 0\n1 30 0 0\n", stopped_clock);
    assert_known(usage_of(ALLOCATED(1, .uuids = "GPU-1")).util_permille, 300);
    assert_known(usage_of(ALLOCATED(1, .uuids = "1")).util_permille, 900);
    struct gpu_usage usage = usage_of(ALLOCATED(1, .uuids = "GPU-7"));
    assert_unknown(usage.util_permille);
    assert_string_equal(usage.uuid, "");
    assert_contains(error.text, "not certain");
    assert_unknown(usage_of(ALLOCATED(4)).util_permille);
    assert_contains(error.text, "Slurm's GPU 2");
}

TEST(a_slice_is_found_by_its_uuid)
{
    begin_node("0 90 10 100 2\n1 90 20 100 2\n", stopped_clock);
    list_in_proc(0, 0, 2);
    list_in_proc(1, 1, 2);
    put("gres.conf", "AutoDetect=nvml\n");
    struct gpu_usage usage = usage_of(ALLOCATED(4));
    assert_int_equal(usage.sharing, GPU_MIG);
    assert_unknown(usage.mem_peak_bytes);
    usage = usage_of(ALLOCATED(4 | 8, .uuids = "MIG-1-2,MIG-1-1"));
    assert_string_equal(usage.uuid, "MIG-1-2");
    assert_known(usage.mem_peak_bytes, 22 * MIB);
    assert_unknown(usage.util_permille);
    assert_unknown(usage.energy_mj);
    assert_false(was_opened(0));
}

TEST(a_shard_is_believed_only_on_a_node_that_has_shards)
{
    begin_node("0 90 0 0\n", stopped_clock);
    list_in_proc(0, 0, 0);
    put("slurm.conf", "NodeName=n1 Gres=gpu:1,shard:4\n");
    struct gpu_usage usage = usage_of(ALLOCATED(1, .shared = true));
    assert_int_equal(usage.sharing, GPU_SHARED);
    assert_unknown(usage.util_permille);
    assert_false(was_opened(0));
    put("slurm.conf", "NodeName=n1 Gres=gpu:1\n");
    assert_known(usage_of(ALLOCATED(1, .shared = true)).util_permille, 900);
}

TEST(an_mi250_has_energy_only_for_a_job_with_both_dies)
{
    begin_node("", stopped_clock);
    for (int i = 0; i < 4; i++)
        add_amd(i, "0x740c\n", i == 0 || i == 3 ? 500 : 0);
    assert_unknown(usage_of(ALLOCATED(1)).energy_mj);
    assert_unknown(usage_of(ALLOCATED(2)).energy_mj);
    assert_unknown(usage_of(ALLOCATED(2 | 4)).energy_mj);
    assert_known(usage_of(ALLOCATED(2)).util_permille, 400);
    assert_known(usage_of(ALLOCATED(4 | 8)).energy_mj, 2500 * 1000);
    assert_known(targets.items[1].sample.energy_mj, 2500 * 1000);

    add_amd(1, "0x740c\n", 500);
    assert_unknown(usage_of(ALLOCATED(1 | 2)).energy_mj);
    add_amd(0, "0x740f\n", 300);
    assert_known(usage_of(ALLOCATED(1)).energy_mj, 3000 * 1000);
}

TEST(a_partition_of_an_mi300_is_not_given_the_whole_devices_work)
{
    begin_node("", stopped_clock);
    add_amd(0, "0x74a1\n", 700);
    put_amd(0, "current_compute_partition", "SPX\n");
    put_amd(0, "vcn_busy_percent", "70\n");
    assert_known(usage_of(ALLOCATED(1)).util_permille, 700);
    put_amd(0, "current_compute_partition", "CPX\n");
    struct gpu_usage usage = usage_of(ALLOCATED(1));
    assert_int_equal(usage.sharing, GPU_SHARED);
    assert_unknown(usage.util_permille);
    assert_unknown(usage.energy_mj);
}

TEST(time_in_which_the_driver_hung_is_not_counted_as_watched)
{
    struct gpu_tally tally = {0};
    begin_node("0 0 0 100\n", stopped_clock);
    put("fault", "old");
    open_targets(ALLOCATED(1));
    sample_after(&tally, 0);
    sample_after(&tally, 3 * MS_PER_SEC);
    sample_after(&tally, 3600 * MS_PER_SEC);
    put("devices", "0 1 0 100\n");
    sample_after(&tally, 10);
    struct gpu_usage usage = gpu_tally_usage(&tally, 0);
    assert_known(usage.watched_s, 3);
    assert_known(usage.energy_mj, 301 * 1000);
    assert_known(usage.util_permille, 1);
}

#define SECOND_GPU "0 0 0 0 0 0 0 0 0\n"

/* Starts to watch with the first lines of activity, and adds ten seconds with the second. */
static struct gpu_usage usage_between(struct gpu_allocation allocation, const char *before,
                                      const char *after)
{
    struct gpu_tally tally = {0};
    put("activity", before);
    assert_int_equal(open_targets(allocation), GPUS_OPENED);
    sample_after(&tally, 0);
    put("activity", after);
    sample_after(&tally, 10 * MS_PER_SEC);
    return gpu_tally_usage(&tally, 0);
}

static struct gpu_usage usage_with(const char *activity)
{
    return usage_between(ALLOCATED(1), activity, activity);
}

TEST(activity_power_and_throttling_are_read_and_each_can_be_missing_alone)
{
    begin_node("0 90 7 200\n", stopped_clock);
    put("fault", "old");
    struct gpu_usage usage = usage_with("60 25 40 90 1 800 4\n");
    assert_known(usage.sm_permille, 600);
    assert_known(usage.tensor_permille, 250);
    assert_known(usage.bandwidth_permille, 400);
    assert_known(usage.power_permille, 250);
    assert_known(usage.power_capped_s, 10);
    assert_known(usage.throttled_s, 0);
    assert_known(usage_with("60 25 40 90 1 800 32\n").throttled_s, 10);
    assert_known(usage_with("60 25 40 90 1 800 1\n").throttled_s, 0);

    put("fault", "ampere");
    usage = usage_with("60 25 40 90 1 800 4\n");
    assert_unknown(usage.sm_permille);
    assert_known(usage.traced_s, 10);
    usage = usage_with("");
    assert_known(usage.util_permille, 900);
    assert_unknown(usage.traced_s);
    assert_unknown(usage.power_permille);
    assert_unknown(usage.throttled_s);
    assert_unknown(usage.ecc_uncorrected);
}

#define AS_OPTIONAL(member, symbol, needed, ...) {offsetof(struct nvml, member), needed},

TEST(a_library_without_any_one_optional_call_still_gives_utilisation_and_memory)
{
    static const struct {
        size_t offset;
        bool needed;
    } calls[] = {NVML_CALLS(AS_OPTIONAL)};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (calls[i].needed || calls[i].offset == offsetof(struct nvml, by_address))
            continue;
        begin_node("0 90 7 200\n", stopped_clock);
        list_in_proc(0, 0, 0);
        assert_true(nvidia_start(&settings, &error));
        memset((char *)&nvml + calls[i].offset, 0, sizeof nvml.init);
        struct gpu_usage usage = usage_with("60 25 40 90 1 800 4\n");
        assert_known(usage.util_permille, 900);
        assert_known(usage.mem_peak_bytes, 7 * MIB);
    }
}

TEST(a_burst_between_two_polls_is_use)
{
    begin_node("0 0 0 0\n", stopped_clock);
    struct gpu_usage usage = usage_with("2 0 0 0\n");
    assert_known(usage.util_permille, 20);
    put("fault", "ampere");
    usage = usage_with("0 0 0 3\n");
    assert_known(usage.util_permille, 30);
    assert_false(gpu_was_idle(&usage));
    /* That of the job before is not. */
    usage = usage_between(ALLOCATED(1), "0 0 0 90 1\n", "0 0 0 0 0\n");
    assert_true(gpu_was_idle(&usage));
    assert_known(usage.opened, 0);
}

TEST(a_gpu_is_opened_if_it_has_a_process_or_its_memory_moves)
{
    begin_node("0 0 300 0\n", stopped_clock);
    assert_known(usage_with("0 0 0 0 1\n").opened, 1);
    struct gpu_tally tally = {0};
    put("activity", "");
    open_targets(ALLOCATED(1));
    sample_after(&tally, 0);
    sample_after(&tally, MS_PER_SEC);
    assert_unknown(gpu_tally_usage(&tally, 0).opened);
    put("devices", "0 0 450 0\n");
    sample_after(&tally, MS_PER_SEC);
    assert_known(gpu_tally_usage(&tally, 0).opened, 1);
}

TEST(only_errors_of_the_jobs_own_time_and_device_count)
{
    begin_node("0 50 0 0\n1 50 0 0\n", stopped_clock);
    struct gpu_usage usage = usage_between(ALLOCATED(1), "0 0 0 0 0 0 0 5 2\n" SECOND_GPU,
                                           "0 0 0 0 0 0 0 8 2\n" SECOND_GPU);
    assert_known(usage.ecc_corrected, 3);
    assert_known(usage.ecc_uncorrected, 0);
    assert_false(gpu_has_fault(&usage));

    usage = usage_between(ALLOCATED(1), "0 0 0 0 0 0 0 0 2\n", "0 0 0 0 0 0 0 0 3\n");
    assert_true(gpu_has_fault(&usage));
    put("fault", "gone");
    assert_known(usage_with("").xid, GPU_XID_LOST);
}

TEST(a_slice_has_its_own_activity_and_nothing_of_its_parents)
{
    const char *activity = "30 0 0 90 1 400 32 0 0\n";
    begin_node("0 90 10 100 2\n", stopped_clock);
    put("gres.conf", "AutoDetect=nvml\n");
    struct gpu_usage usage = usage_between(ALLOCATED(2, .uuids = "MIG-0-2"), activity, activity);
    assert_known(usage.sm_permille, 320);
    assert_unknown(usage.util_permille);
    assert_unknown(usage.power_permille);
    assert_unknown(usage.throttled_s);
    assert_unknown(usage.ecc_uncorrected);

    put("fault", "divided");
    usage = usage_between(ALLOCATED(2, .uuids = "MIG-0-2"), activity, activity);
    assert_int_equal(usage.sharing, GPU_SHARED);
    assert_unknown(usage.sm_permille);
    assert_unknown(usage.mem_peak_bytes);
}

/* Each letter is a second: of a spin, of small kernels with gaps, of data that moves, or idle. */
static struct gpu_usage usage_through(const char *seconds)
{
    static const char *const activities[] = {['s'] = "12 0 0 100 1 400\n",
                                             ['k'] = "12 0 0 95 1 400\n",
                                             ['m'] = "12 0 30 100 1 400\n",
                                             ['.'] = "0 0 0 0 1 400\n"};
    struct gpu_tally tally = {0};
    put("activity", activities['.']);
    open_targets(ALLOCATED(1));
    sample_after(&tally, 0);
    for (; *seconds; seconds++) {
        put("activity", activities[(size_t)*seconds]);
        sample_after(&tally, MS_PER_SEC);
    }
    return gpu_tally_usage(&tally, 0);
}

TEST(a_spin_lasts_until_real_work_and_outlives_the_kill)
{
    static const char *const drivers[] = {"", "ampere"};
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        begin_node("0 0 0 0\n", stopped_clock);
        put("fault", drivers[i]);
        assert_known(usage_through("ssmsskm.").spinning_s, 2);
        assert_known(usage_through("ssmsskm.").stalled_s, 3);
        assert_known(usage_through("ssskkkk").spinning_s, 0);
        assert_known(usage_through("sssmmmm").spinning_s, 0);
        assert_known(usage_through("..k..k..k..k").stalled_s, 0);
    }
}

TEST(memory_and_power_that_are_also_the_hosts_are_not_counted_again)
{
    begin_node("0 90 7000 100\n", stopped_clock);
    put("fault", "numa");
    struct gpu_usage usage = usage_of(ALLOCATED(1));
    assert_known(usage.host_memory, 1);
    assert_unknown(usage.mem_peak_bytes);
    assert_known(usage.util_permille, 900);

    begin_node("", stopped_clock);
    add_amd(0, "0x74a1\n", 300);
    put_amd(0, "mem_info_vram_used", "5000\n");
    put_amd(0, "hwmon/hwmon1/power1_cap", "750000000\n");
    put_amd(0, "ras/umc_err_count", "ue: 1\nce: 7\n");
    usage = usage_of(ALLOCATED(1));
    assert_known(usage.mem_peak_bytes, 5000);
    assert_known(usage.power_permille, 400);
    assert_known(usage.ecc_uncorrected, 0);
    put_amd(0, "device", "0x74a0\n");
    usage = usage_of(ALLOCATED(1));
    assert_known(usage.host_memory, 1);
    assert_unknown(usage.mem_peak_bytes);
    assert_unknown(usage.energy_mj);
}

TEST(the_types_of_all_the_clusters_nodes_are_listed_once)
{
    begin_node("0 0 0 0\n", stopped_clock);
    put("slurm.conf", "NodeName=n1 Gres=gpu:4\nNodeName=m[1-9] Gres=gpu:a100:2,gpu:1g.10gb:7\n"
                      "NodeName=x Gres=gpu:a100:1,gpu:t4:0,shard:l4:8\n");
    open_targets(ALLOCATED(1));
    assert_string_equal(targets.cluster_types, "a100,1g.10gb");
}

TEST(a_failing_driver_is_named)
{
    begin_node("0 0 0 0\n", stopped_clock);
    put("fault", "refuse");
    assert_int_equal(open_targets(ALLOCATED(1)), GPUS_FAILED);
    assert_contains(error.text, "NVML does not start");
    list_in_proc(0, 0, 0);
    put("fault", "lost");
    assert_known(usage_of(ALLOCATED(1)).xid, GPU_XID_LOST);
    assert_contains(error.text, "its error 15");
    nvidia_close_all();
    settings.nvml_library = "libc.so.6";
    assert_int_equal(open_targets(ALLOCATED(1)), GPUS_FAILED);
    assert_contains(error.text, "has no nvmlInit_v2");
}

static uint64_t indices_of(const char *list)
{
    static struct job_facts facts;
    facts = (struct job_facts){0};
    gpu_facts_note(&facts, &(struct event){.kind = known_int(EVENT_STEP_BEGIN), .gpus = list});
    return facts.gpus.indices;
}

TEST(only_a_list_that_slurm_could_have_written_names_gpus)
{
    assert_int_equal(indices_of("0,2,63"), 5 | UINT64_C(1) << 63);
    static const char *const forged[] = {"", "0-999999", "0,0", "1,", "64", "1x", "GPU-0", "-1"};
    for (size_t i = 0; i < COUNT_OF(forged); i++)
        assert_int_equal(indices_of(forged[i]), 0);
}

static struct {
    struct gpu_watch watch;
    struct gpu_tally tally;
    struct timeline_track timeline;
    char first_warning[256];
} watched;

static void keep_first_warning(void *unused, const char *message)
{
    (void)unused;
    if (!*watched.first_warning)
        snprintf(watched.first_warning, sizeof watched.first_warning, "%s", message);
}

static void start_watching(const char *fault)
{
    begin_node("0 50 9 0\n", hurried_clock);
    put("fault", fault);
    memset(&watched, 0, sizeof watched);
    struct gpu_assignment assignment = assignment_of(ALLOCATED(1));
    gpu_tally_allocate(&watched.tally, 1);
    gpu_watch_start(&watched.watch, &assignment);
}

static void collect(void)
{
    gpu_watch_collect(&watched.watch, &watched.tally, &watched.timeline, now_ms() - PATIENCE_MS,
                      &(struct warnings){keep_first_warning, NULL});
}

#define EVENTUALLY(step, condition)                                \
    for (int waited_ms = 0; !(condition); waited_ms += PAUSE_MS) { \
        assert_true(waited_ms < PATIENCE_MS);                      \
        poll(NULL, 0, PAUSE_MS);                                   \
        step;                                                      \
    }

static void stop_watching(void)
{
    assert_true(gpu_watch_stop(&watched.watch, now_ms() + PATIENCE_MS));
    assert_true(can_be_reset(0));
}

TEST(a_driver_that_is_slow_to_start_is_reported_and_waited_for)
{
    start_watching("sleep");
    pid_t sampler = watched.watch.sampler.pid;
    skipped_ms += 17 * MS_PER_SEC;
    collect();
    assert_contains(watched.first_warning, "does not answer");
    put("fault", "");
    EVENTUALLY(collect(), watched.tally.accounts->watched_ms > 0);
    assert_int_equal(watched.watch.sampler.pid, sampler);
    assert_known(gpu_tally_usage(&watched.tally, 0).util_permille, 500);
    stop_watching();
}

static void collect_and_note_when(int64_t *heard_at, int *times)
{
    collect();
    *times += watched.watch.heard_at != *heard_at;
    *heard_at = watched.watch.heard_at;
}

TEST(samples_are_dropped_while_the_job_is_suspended)
{
    start_watching("");
    EVENTUALLY(collect(), watched.tally.accounts->watched_ms > 0);
    int64_t watched_ms = watched.tally.accounts->watched_ms, heard_at = watched.watch.heard_at;
    int times = 0;
    watched.watch.job_is_suspended = true;
    EVENTUALLY(collect_and_note_when(&heard_at, &times), times >= 3);
    assert_int_equal(watched.tally.accounts->watched_ms, watched_ms);
    watched.watch.job_is_suspended = false;
    EVENTUALLY(collect(), watched.tally.accounts->watched_ms > watched_ms);
    stop_watching();
}

static void expect_recovery(const char *warning)
{
    EVENTUALLY(collect(), watched.watch.phase == GPU_WATCH_PAUSED);
    assert_contains(watched.first_warning, warning);
    put("fault", "");
    skipped_ms += 2 * MS_PER_SEC;
    EVENTUALLY(collect(), *watched.tally.accounts->usage.uuid);
    stop_watching();
}

TEST(a_driver_that_refuses_crashes_or_hangs_is_tried_again)
{
    start_watching("refuse");
    expect_recovery("NVML does not start");
    start_watching("crash");
    expect_recovery("crashed");
    start_watching("hang");
    skipped_ms += 62 * MS_PER_SEC;
    expect_recovery("does not answer");
}

#define XID(place, code) "4,1,1,-;NVRM: Xid (PCI:0000:" place "): " #code ", pid=7, name=python\n"

/* The first row, if these messages come before the sampler's first word. With `at_the_end`, they
 * come last, from a driver that holds the sampler up. */
static struct gpu_usage usage_after_messages(struct gpu_allocation allocation, const char *messages,
                                             bool at_the_end)
{
    put("dev/kmsg", XID("00:00", 79));
    put("fault", "");
    memset(&watched, 0, sizeof watched);
    struct gpu_assignment assignment = assignment_of(allocation);
    gpu_tally_allocate(&watched.tally, allocation.indices);
    gpu_watch_start(&watched.watch, &assignment);
    if (at_the_end) {
        EVENTUALLY(collect(), watched.watch.knows_devices);
        put("fault", "hang");
    }
    int fd = open(path_of("dev/kmsg"), O_WRONLY | O_APPEND | O_CLOEXEC);
    assert_true(fd >= 0 && file_write(fd, messages, strlen(messages)));
    close(fd);
    collect();
    EVENTUALLY(collect(), *watched.tally.accounts->usage.uuid);
    stop_watching();
    return gpu_tally_usage(&watched.tally, 0);
}

TEST(only_the_kernels_own_xids_of_the_jobs_time_and_device_count)
{
    begin_node("0 50 0 0\n1 50 0 0\n", hurried_clock);
    list_in_proc(0, 0, 0);
    list_in_proc(1, 1, 0);
    static const char others[] =
        XID("01:00", 48) "12,1,1,-;NVRM: Xid (PCI:0000:00:00): 48, x\n"
                         "6,1,1,-;a.out: NVRM: Xid (PCI:0000:00:00): 48, x\n"
                         "4,1,1,-;NVRM: Xid (PCI:0000:00:00\n";
    struct gpu_usage usage = usage_after_messages(ALLOCATED(1), others, false);
    assert_known(usage.xid_errors, 0);
    assert_unknown(usage.xid);

    static const char own[] = XID("00:00", 31) XID("00:00", 119) XID("00:00", 43) XID("00:00", 79);
    for (int at_the_end = 0; at_the_end < 2; at_the_end++) {
        usage = usage_after_messages(ALLOCATED(1), own, at_the_end);
        assert_known(usage.xid, 119);
        assert_known(usage.xid_errors, 4);
    }
}

TEST(a_slice_has_its_own_xids_and_those_that_stop_the_whole_device)
{
    begin_node("0 90 10 100 2\n", hurried_clock);
    list_in_proc(0, 0, 2);
    put("gres.conf", "AutoDetect=nvml\n");
    struct gpu_allocation slice = ALLOCATED(2, .uuids = "MIG-0-2");
    static const char messages[] =
        XID("00:00 GPU-I:01", 94) XID("00:00", 48) XID("00:00 GPU-I:02 GPU-CI:00", 31);
    struct gpu_usage usage = usage_after_messages(slice, messages, false);
    assert_known(usage.xid, 31);
    assert_known(usage.xid_errors, 1);
    assert_known(usage_after_messages(slice, XID("00:00", 79), false).xid, 79);
}

TEST(a_list_of_gpus_on_a_node_that_has_none_is_ignored)
{
    begin_node("0 50 0 0\n", hurried_clock);
    put("slurm.conf", "NodeName=n1 CPUs=4\n");
    memset(&watched, 0, sizeof watched);
    struct gpu_assignment assignment = assignment_of(ALLOCATED(1));
    gpu_tally_allocate(&watched.tally, 1);
    gpu_watch_start(&watched.watch, &assignment);
    EVENTUALLY(collect(), watched.watch.phase == GPU_WATCH_OFF);
    gpu_tally_allocate(&watched.tally, 1);
    assert_int_equal(watched.tally.count, 0);
    assert_false(was_opened(0));
}

TEST(devices_are_held_from_the_first_real_step_until_the_script_ends)
{
    static struct job job = {.facts = {.gpus.indices = 1, .has_had_prolog = true}};
    struct gpus gpus = {0};
    begin_node("0 50 0 0\n", hurried_clock);
    struct node node = {.name = "n1",
                        .slurm_conf = path_of("slurm.conf"),
                        .settings = settings,
                        .spool = folder_open(AT_FDCWD, folder)};
    struct event event = {.deadline = known_int(now_ms() + 10 * PATIENCE_MS)};
    gpus_follow(&gpus, &job, &node, &event);
    assert_false(gpus_are_watched(&gpus));
    assert_int_equal(job.gpu_tally.count, 1);

    job.meter.state.steps_run = 1;
    node.settings.gpus = false;
    gpus_follow(&gpus, &job, &node, &event);
    assert_false(gpus_are_watched(&gpus));
    node.settings.gpus = true;
    gpus_follow(&gpus, &job, &node, &event);
    EVENTUALLY(gpus_collect(&gpus, &job), *job.gpu_tally.accounts->usage.uuid);
    assert_false(can_be_reset(0));

    /* Between steps they stay open, but only if the epilog can be relied on. */
    job.facts.has_had_prolog = false;
    gpus_follow(&gpus, &job, &node, &event);
    assert_true(can_be_reset(0));
    job.meter.step_count = 1;
    gpus_follow(&gpus, &job, &node, &event);
    assert_true(gpus_are_watched(&gpus));

    job.facts.batch_ended_at = known_int(1);
    gpus_follow(&gpus, &job, &node, &event);
    assert_true(can_be_reset(0));
    close(node.spool);
}

/* Sends standard output to the file "output" until it is given back its descriptor. */
static int divert_output(int flags)
{
    fflush(stdout);
    int kept = dup(STDOUT_FILENO), fd = open(path_of("output"), flags | O_CREAT | O_CLOEXEC, 0600);
    assert_true(kept >= 0 && fd >= 0 && dup2(fd, STDOUT_FILENO) >= 0);
    close(fd);
    return kept;
}

static void restore_output(int kept)
{
    fflush(stdout);
    dup2(kept, STDOUT_FILENO);
    close(kept);
}

static bool sampler_succeeds(uint64_t indices, int output_flags)
{
    struct gpu_assignment assignment = assignment_of(ALLOCATED(indices));
    int kept = divert_output(output_flags);
    bool succeeded = gpu_sample_forever(&assignment);
    restore_output(kept);
    return succeeded;
}

TEST(the_sampler_ends_when_there_is_nothing_to_read_or_nobody_listens)
{
    begin_node("0 50 0 0\n", stopped_clock);
    assert_true(sampler_succeeds(8, O_WRONLY));
    struct stat status;
    assert_int_equal(stat(path_of("output"), &status), 0);
    assert_int_equal(status.st_size, 2 * sizeof(struct gpu_message));
    assert_false(sampler_succeeds(1, O_RDONLY));
}

TEST(the_probe_prints_a_row_for_each_device)
{
    begin_node("", NULL);
    add_amd(0, "0x74a1\n", 700);
    put_amd(0, "current_compute_partition", "CPX\n");
    put_amd(0, "product_name", "Stand-in Instinct\n");
    char *words[] = {"gpus", "1m", TEXT("nvml=%s/nvml.so", folder), TEXT("sysfs=%s/sys", folder)};
    int kept = divert_output(O_WRONLY), status = gpu_probe_main(COUNT_OF(words), words);
    restore_output(kept);
    assert_int_equal(status, 0);
    assert_contains(read_text(path_of("output")), "Gpu=index:0,uuid:0000:c0:00.0,model:Stand-in");
}

TEST(the_probe_for_no_seconds_names_devices_and_opens_none)
{
    begin_node("0 50 0 0\n", NULL);
    list_in_proc(0, 0, 0);
    char *words[] = {"gpus", "0", TEXT("nvml=%s/nvml.so", folder), TEXT("sysfs=%s/sys", folder)};
    int kept = divert_output(O_WRONLY), status = gpu_probe_main(COUNT_OF(words), words);
    restore_output(kept);
    assert_int_equal(status, 0);
    assert_contains(read_text(path_of("output")), "Gpu=index:0,");
    assert_false(was_opened(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_the_jobs_device_is_ever_opened),
        CASE(a_driver_that_finds_nothing_after_a_detached_start_is_started_plainly),
        CASE(without_the_drivers_list_the_other_devices_are_closed_again),
        CASE(a_gpu_that_only_decodes_is_in_use),
        CASE(slurms_uuid_overrules_the_order_and_a_wrong_one_gives_no_figures),
        CASE(a_slice_is_found_by_its_uuid),
        CASE(a_shard_is_believed_only_on_a_node_that_has_shards),
        CASE(an_mi250_has_energy_only_for_a_job_with_both_dies),
        CASE(a_partition_of_an_mi300_is_not_given_the_whole_devices_work),
        CASE(time_in_which_the_driver_hung_is_not_counted_as_watched),
        CASE(activity_power_and_throttling_are_read_and_each_can_be_missing_alone),
        CASE(a_library_without_any_one_optional_call_still_gives_utilisation_and_memory),
        CASE(a_burst_between_two_polls_is_use),
        CASE(a_gpu_is_opened_if_it_has_a_process_or_its_memory_moves),
        CASE(only_errors_of_the_jobs_own_time_and_device_count),
        CASE(a_slice_has_its_own_activity_and_nothing_of_its_parents),
        CASE(a_spin_lasts_until_real_work_and_outlives_the_kill),
        CASE(memory_and_power_that_are_also_the_hosts_are_not_counted_again),
        CASE(the_types_of_all_the_clusters_nodes_are_listed_once),
        CASE(a_failing_driver_is_named),
        CASE(only_a_list_that_slurm_could_have_written_names_gpus),
        CASE(a_driver_that_is_slow_to_start_is_reported_and_waited_for),
        CASE(samples_are_dropped_while_the_job_is_suspended),
        CASE(a_driver_that_refuses_crashes_or_hangs_is_tried_again),
        CASE(only_the_kernels_own_xids_of_the_jobs_time_and_device_count),
        CASE(a_slice_has_its_own_xids_and_those_that_stop_the_whole_device),
        CASE(a_list_of_gpus_on_a_node_that_has_none_is_ignored),
        CASE(devices_are_held_from_the_first_real_step_until_the_script_ends),
        CASE(the_sampler_ends_when_there_is_nothing_to_read_or_nobody_listens),
        CASE(the_probe_prints_a_row_for_each_device),
        CASE(the_probe_for_no_seconds_names_devices_and_opens_none),
    };
    if (!mkdtemp(folder))
        return EXIT_FAILURE;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    rmdir(folder);
    return failed;
}
