/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The notes, each with the near misses that must not get it. */
#include <inttypes.h>
#include <stdlib.h>

#include "tests/unit/noted.h"

#include "shared/user/advice/sample.h"
#include "shared/user/diagnose/gpu_traits.h"
#include "shared/user/diagnose/note_rules.h"

/* Its memory at each minute is what `mib_at` says. */
static struct snapshot with_memory(int64_t (*mib_at)(int64_t minute))
{
    const char *shape = "";
    struct snapshot job = drawn(healthy(), SERIES_CPU, "60x7000");
    job.usage.mem_peak_bytes = known_int(0);
    for (int64_t minute = 0; minute < 60; minute++) {
        shape = TEXT("%s 1x%" PRId64, shape, mib_at(minute) * MIB);
        job.usage.mem_peak_bytes.value = max(job.usage.mem_peak_bytes.value, mib_at(minute) * MIB);
    }
    return drawn(job, SERIES_MEM_PEAK, shape);
}

TEST(a_healthy_run_gets_no_note)
{
    assert_string_equal(note_ids(healthy()), "");
    assert_string_equal(note_ids(with_gpus(900, 800)), "");
}

TEST(notes_come_costliest_first)
{
    struct snapshot job = with_gpus(0, 0);
    job.usage.mem_peak_bytes = known_int(GIB);
    job.usage.io_stall_us = known_int(2400 * USEC_PER_SEC);
    set_key(&job, "TimeLimit", "1-00:00:00");
    assert_string_equal(note_ids(job), "idle-gpu io-stall spare-memory spare-time");
    job = with_cpus_busy("1000,1000", 1);
    job.usage.mem_peak_bytes = known_int(15 * GIB);
    job.usage.mem_stall_us = known_int(500 * USEC_PER_SEC);
    set_key(&job, "TimeLimit", "01:03:00");
    assert_string_equal(note_ids(job), "near-memory-limit near-time-limit serial memory-stall");
    assert_string_equal(note_ids(with_cpus_busy("1000,5000", 3)), "low-cpu");
}

TEST(a_slow_gpu_is_called_starved_only_if_the_cpus_were_flat_out)
{
    struct snapshot job = with_gpus(100, 200);
    assert_string_equal(note_ids(job), "low-gpu");
    job.usage.cpu_us = known_int(8 * 3500 * USEC_PER_SEC);
    assert_string_equal(note_ids(job), "starved-gpu");
}

TEST(nobody_is_scolded_for_what_they_could_not_help_or_we_do_not_know)
{
    struct snapshot job = with_cpus_busy("10,10", 0);
    job.usage.mem_peak_bytes = known_int(MIB);
    set_key(&job, "RunTime", "00:04:00");
    assert_string_equal(note_ids(job), "");

    job = with_cpus_busy("4000,4000", 4);
    job.usage.threads_per_core = known_int(2);
    job.usage.mem_peak_bytes = known_int(GIB);
    job.default_mem_per_cpu_bytes = known_int(2 * GIB);
    assert_string_equal(note_ids(job), "");

    job = healthy();
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "OverSubscribe", "NO");
    assert_string_equal(note_ids(job), "");

    job = with_gpus(0, 0);
    job.usage.cpu_us = job.usage.mem_peak_bytes = UNKNOWN_INT;
    for (int i = 0; i < 2; i++)
        ((struct gpu_usage *)job.usage.gpus)[i].watched_s = known_int(60);
    assert_string_equal(note_ids(job), "");
}

TEST(a_run_that_did_nothing_until_its_limit_hung)
{
    struct snapshot job = timed_out("10x8000 50x3");
    assert_string_equal(note_ids(job), "hung");
    assert_contains(note(job, "hung"), "Nothing happened after the first 10m");
    assert_contains(note(job, "hung"), "for 50m (6.7 CPU-hours)");
    assert_contains(note(job, "hung"), "more time will not help");
    assert_contains(note(timed_out("10x8000 49x0 1x500"), "hung"), "after the first 10m");
    job.usage.oom_kills = known_int(1);
    assert_contains(note(job, "hung"), "waited for the process that was killed");
}

TEST(a_run_that_was_slow_paused_or_waited_by_design_did_not_hang)
{
    assert_quiet(timed_out("10x8000 50x100"), "hung");
    assert_quiet(timed_out("55x8000 5x0"), "hung");
    assert_quiet(timed_out("10x8000 40x0 10x8000"), "hung");
    assert_quiet(timed_out("5x8000 25x0 5x8000 25x0"), "hung");
    assert_quiet(drawn(timed_out("10x8000 50x0"), SERIES_READ, "60x50000000"), "hung");
    assert_quiet(drawn(healthy(), SERIES_CPU, "10x8000 50x0"), "hung");

    struct snapshot job = drawn(with_gpus(900, 900), SERIES_CPU, "10x8000 50x0");
    set_key(&job, "JobState", "TIMEOUT");
    assert_quiet(drawn(job, SERIES_GPU, "60x900"), "hung");

    job = timed_out("10x8000 50x0");
    add_program(&job, "python snakemake");
    assert_quiet(job, "hung");

    job = timed_out("10x8000 50x0");
    job.usage.gap = GAP_UNREADABLE;
    assert_quiet(job, "hung");
}

TEST(busy_cpus_with_no_more_output_are_only_a_suspicion)
{
    struct snapshot job = timed_out("60x8000");
    assert_contains(note(drawn(job, SERIES_WRITE, "10x900 50x0"), "output-stopped"),
                    "steadily for 10m, then nothing for 50m");
    assert_quiet(drawn(job, SERIES_WRITE, "1x900 59x0"), "output-stopped");
    assert_quiet(drawn(job, SERIES_WRITE, "1x9 9x0 1x9 9x0 1x9 39x0"), "output-stopped");
    assert_quiet(drawn(job, SERIES_WRITE, "50x900 10x0"), "output-stopped");
}

TEST(a_long_serial_phase_is_placed_and_priced)
{
    struct snapshot job = drawn(healthy(), SERIES_CPU, "6x8000 54x1000");
    struct program_usage *program = add_program(&job, "merge");
    program->start_s = known_int(360);
    program->cpu_us = known_int(3240 * USEC_PER_SEC);
    assert_string_equal(note_ids(job), "serial-phase");
    assert_contains(note(job, "serial-phase"),
                    "From 6m into the run, for 54m, merge ran on one of");
    assert_contains(note(job, "serial-phase"), "would save 6.3 CPU-hours");
    assert_contains(note(drawn(healthy(), SERIES_CPU, "40x1000 20x8000"), "serial-phase"),
                    "For the first 40m");
}

TEST(a_short_or_scattered_serial_part_is_no_phase)
{
    assert_quiet(drawn(healthy(), SERIES_CPU, "50x8000 10x1000"), "serial-phase");
    assert_quiet(drawn(healthy(), SERIES_CPU, "5x8000 15x1000 5x8000 15x1000 5x8000 15x1000"),
                 "serial-phase");
    assert_string_equal(note_ids(drawn(healthy(), SERIES_CPU, "60x1000")), "serial");
    assert_quiet(drawn(with_gpus(900, 900), SERIES_CPU, "6x8000 54x1000"), "serial-phase");
}

static int64_t leak(int64_t minute)
{
    return 200 * minute;
}

static int64_t slow_leak(int64_t minute)
{
    return 20 * minute;
}

static int64_t plateau(int64_t minute)
{
    return 300 * min(minute, 40);
}

static int64_t jump(int64_t minute)
{
    return minute < 45 ? 4000 : 12000;
}

static int64_t sawtooth(int64_t minute)
{
    return 1200 * (minute % 10);
}

TEST(memory_that_keeps_growing_is_followed_to_its_limit)
{
    struct snapshot job = with_memory(leak);
    assert_contains(note(job, "memory-growing"), "by about 11.7 GiB an hour");
    assert_contains(note(job, "memory-growing"), "limit of 16 GiB, and be killed, 1h 22m into");
    job.usage.oom_kills = known_int(1);
    assert_contains(note(job, "memory-growing"), "more memory only delays the kill");
}

TEST(memory_that_levels_off_jumps_cycles_or_has_ample_room_is_not_growing)
{
    assert_quiet(with_memory(plateau), "memory-growing");
    assert_quiet(with_memory(jump), "memory-growing");
    assert_quiet(with_memory(sawtooth), "memory-growing");
    assert_quiet(with_memory(slow_leak), "memory-growing");
}

static struct snapshot with_threads(int64_t threads, int64_t allowed, int64_t busy, int64_t waiting)
{
    struct snapshot job = drawn(healthy(), SERIES_CPU, TEXT("60x%" PRId64, 1000 * busy));
    struct program_usage *program = add_program(&job, "solver");
    program->threads_peak = known_int(threads);
    program->cpus_allowed = known_int(allowed);
    program->cpu_wait_us = known_int(waiting * 3600 * USEC_PER_SEC);
    return job;
}

TEST(threads_that_share_cores_are_not_called_serial)
{
    struct snapshot bound = with_threads(4, 1, 1, 3);
    assert_string_equal(note_ids(bound), "shared-cores");
    assert_contains(note(bound, "shared-cores"),
                    "4 busy threads of solver shared 1 CPU of the job's 8");
    assert_contains(note(bound, "shared-cores"), "7 CPU-hours wasted. Check what binds them");
    assert_contains(note(with_threads(64, 8, 8, 56), "shared-cores"), "$SLURM_CPUS_PER_TASK");
}

TEST(threads_that_sleep_or_wait_for_other_jobs_do_not_share_cores)
{
    assert_string_equal(note_ids(with_threads(40, 8, 1, 0)), "serial");
    assert_string_equal(note_ids(with_threads(4, 1, 1, 0)), "serial");
    assert_quiet(with_threads(8, 8, 4, 4), "shared-cores");
    assert_quiet(with_threads(10, 8, 8, 2), "shared-cores");
}

TEST(a_phase_in_which_threads_waited_for_a_crowded_node_is_not_serial)
{
    struct snapshot job = drawn(with_threads(8, 8, 0, 4), SERIES_CPU, "25x8000 35x1000");
    assert_string_equal(note_ids(job), "cpu-contention");
    job = drawn(with_threads(8, 8, 0, 1), SERIES_CPU, "25x8000 35x1000");
    assert_contains(note_ids(job), "serial-phase");
    struct program_usage *earlier = add_program(&job, "align");
    earlier->end_s = known_int(1500);
    earlier->cpu_wait_us = known_int(9000 * USEC_PER_SEC);
    assert_contains(note_ids(job), "serial-phase");
}

TEST(cpus_that_other_work_took_are_not_called_wasted)
{
    struct snapshot job = with_threads(8, 8, 2, 6);
    assert_string_equal(note_ids(job), "cpu-contention");
    assert_contains(note(job, "cpu-contention"), "75% of the time.");
    assert_string_equal(note_ids(with_threads(8, 8, 2, 1)), "low-cpu");
    assert_string_equal(note_ids(with_threads(8, 8, 7, 1)), "");
}

TEST(mapped_files_that_do_not_fit_thrash_but_a_file_read_twice_does_not)
{
    struct snapshot job = drawn(healthy(), SERIES_CPU, "60x700");
    job.usage.refault_bytes = known_int(900 * GIB);
    job.usage.mem_peak_bytes = known_int(GIB);
    job.usage.mem_stall_us = job.usage.io_stall_us = known_int(3000 * USEC_PER_SEC);
    job.usage.mem_peak_with_cache_bytes = known_int(GIB);
    assert_quiet(job, "thrashing");
    job.usage.mem_peak_with_cache_bytes = known_int(16 * GIB);
    job.usage.major_faults = known_int(200);
    assert_quiet(job, "thrashing");
    job.usage.major_faults = known_int(7000000);
    assert_string_equal(note_ids(job), "thrashing");
    assert_contains(note(job, "thrashing"), "900 GiB of them were read again, and it waited 50m");
    job.usage.read_bytes = known_int(1000 * GIB);
    assert_quiet(job, "thrashing");
    job.usage.read_bytes = known_int(0);
    job.usage.refault_bytes = known_int(10 * GIB);
    assert_quiet(job, "thrashing");
}

static struct snapshot with_gpu_timeline(const char *shape)
{
    return drawn(drawn(with_gpus(300, 300), SERIES_CPU, "60x4000"), SERIES_GPU, shape);
}

TEST(a_gpu_that_went_idle_for_long_is_told_from_one_that_pauses)
{
    assert_string_equal(note_ids(with_gpu_timeline("20x900 40x0")), "gpu-went-idle");
    assert_contains(note(with_gpu_timeline("20x900 40x0"), "gpu-went-idle"),
                    "went idle 20m into the run, for 40m: 1.3 GPU-hours");
    assert_quiet(with_gpu_timeline("5x0 50x900 5x0"), "gpu-went-idle");
    assert_quiet(with_gpu_timeline("5x900 10x0 5x900 10x0 5x900 10x0 5x900 10x0"), "gpu-went-idle");
}

TEST(an_idle_gpu_that_held_memory_or_came_unasked_is_not_blamed_on_the_program)
{
    struct snapshot job = with_gpus(0, 900);
    ((struct gpu_usage *)job.usage.gpus)[0].mem_peak_bytes = known_int(14950 * MIB);
    assert_string_equal(note_ids(job), "gpu-holds-memory");
    assert_contains(note(job, "gpu-holds-memory"), "held up to 14.6 GiB of memory, but stood idle");

    job = healthy();
    job.usage = with_gpus(0, 0).usage;
    set_key(&job, "AllocTRES", "cpu=8,mem=16G,node=1,gres/gpu=2");
    set_key(&job, "OverSubscribe", "NO");
    assert_string_equal(note_ids(job), "exclusive-gpus");
}

static struct gpu_usage *gpu_of(const struct snapshot *job, size_t index)
{
    return (struct gpu_usage *)&job->usage.gpus[index];
}

TEST(a_gpu_was_never_used_only_if_nothing_opened_it_and_the_time_between_polls_is_known)
{
    struct snapshot job = with_gpus(0, 900);
    assert_contains(note(job, "idle-gpu"), "was never used");
    gpu_of(&job, 0)->traced_s = UNKNOWN_INT;
    assert_contains(note(job, "idle-gpu"), "was idle at every sample");
    gpu_of(&job, 0)->opened = known_int(1);
    assert_contains(note(job, "gpu-holds-memory"), "had a program on it, but stood idle");
    gpu_of(&job, 0)->mem_peak_bytes = known_int(400 * MIB);
    assert_string_equal(note_ids(job), "gpu-holds-memory");
    assert_known(sample_of(run_of(job)).used_gpus, 2);
}

static struct snapshot with_activity(int64_t busy, maybe_int sm, int64_t bandwidth, int64_t power)
{
    struct snapshot job = with_gpus(busy, busy);
    for (size_t i = 0; i < 2; i++) {
        gpu_of(&job, i)->sm_permille = sm;
        gpu_of(&job, i)->bandwidth_permille = known_int(bandwidth);
        gpu_of(&job, i)->power_permille = known_int(power);
    }
    return job;
}

TEST(a_busy_gpu_is_empty_only_if_its_sms_and_memory_or_else_its_power_say_so)
{
    assert_contains(note(with_activity(990, known_int(40), 10, 500), "empty-gpu"),
                    "busy 99% of the time, but nearly empty: they used only 4% of their");
    assert_contains(note(with_activity(990, UNKNOWN_INT, 0, 220), "empty-gpu"),
                    "probably nearly empty: they drew only 22% of their power limit");
    assert_quiet(with_activity(990, known_int(200), 10, 220), "empty-gpu");
    assert_quiet(with_activity(990, known_int(40), 600, 220), "empty-gpu");
    assert_quiet(with_activity(990, UNKNOWN_INT, 300, 220), "empty-gpu");
    assert_quiet(with_activity(990, UNKNOWN_INT, 0, 350), "empty-gpu");
    assert_quiet(with_activity(500, known_int(40), 10, 220), "empty-gpu");
    assert_quiet(with_gpus(990, 990), "empty-gpu");
    struct snapshot job = with_activity(990, known_int(40), 10, 220);
    gpu_of(&job, 1)->media_permille = known_int(900);
    assert_quiet(job, "empty-gpu");
}

static struct snapshot on_one_gpu(const char *types, int64_t sm, int64_t peak_gib)
{
    struct snapshot job = with_activity(900, known_int(sm), 0, 300);
    set_key(&job, "TresPerNode", "gres/gpu:h100:1");
    job.usage.gpu_count = 1;
    job.usage.gpu_types = types;
    strcpy(gpu_of(&job, 0)->source, "nvml");
    gpu_of(&job, 0)->mem_peak_bytes = known_int(peak_gib * GIB);
    gpu_of(&job, 0)->mem_total_bytes = known_int(80 * GIB);
    return job;
}

TEST(a_smaller_gpu_is_one_that_the_cluster_has_and_that_holds_both_the_data_and_the_work)
{
    const char *types = "h100,h100_3g.40gb,1g.10gb,2g.20gb";
    assert_contains(note(on_one_gpu(types, 30, 4), "smaller-gpu"), "--gres=gpu:1g.10gb:1");
    assert_contains(note(on_one_gpu(types, 30, 9), "smaller-gpu"), "2g.20gb has 20 GB");
    assert_contains(note(on_one_gpu(types, 150, 4), "smaller-gpu"), "gpu:h100_3g.40gb:1");
    assert_contains(note(on_one_gpu("h100,nvidia_L4", 30, 4), "smaller-gpu"), "gpu:nvidia_L4:1");
    assert_quiet(on_one_gpu(types, 250, 4), "smaller-gpu");
    assert_quiet(on_one_gpu(types, 30, 35), "smaller-gpu");
    assert_quiet(on_one_gpu("h100,a100,mystery", 30, 4), "smaller-gpu");
    assert_quiet(on_one_gpu(NULL, 30, 4), "smaller-gpu");

    struct snapshot job = on_one_gpu(types, 100, 4);
    *gpu_of(&job, 0) = (struct gpu_usage){.model = "H100 MIG 3g.40gb",
                                          .source = "nvml",
                                          .sharing = GPU_MIG,
                                          .sm_permille = known_int(100),
                                          .mem_peak_bytes = known_int(GIB),
                                          .mem_total_bytes = known_int(40 * GIB)};
    assert_contains(note(job, "smaller-gpu"), "gpu:1g.10gb:1");
    set_key(&job, "JobState", "TIMEOUT");
    assert_quiet(job, "smaller-gpu");
}

static struct snapshot spinning(int64_t stalled_s, int64_t spinning_s, const char *log)
{
    struct snapshot job = drawn(with_gpus(990, 990), SERIES_CPU, "60x2000");
    set_key(&job, "JobState", "TIMEOUT");
    for (size_t i = 0; i < 2; i++) {
        gpu_of(&job, i)->stalled_s = known_int(stalled_s);
        gpu_of(&job, i)->spinning_s = known_int(i ? 0 : spinning_s);
    }
    return drawn(job, SERIES_LOG, log);
}

TEST(ranks_spin_in_nccl_only_if_gpus_that_had_worked_are_busy_with_nothing_in_silence)
{
    struct snapshot job = spinning(2400, 2400, "20x900 40x0");
    assert_contains(note(job, "nccl-spin"), "For the last 40m the GPUs looked busy");
    assert_quiet(drawn(job, SERIES_WRITE, "20x900 40x0"), "output-stopped");
    assert_quiet(job, "low-cpu");
    assert_false(sample_of(run_of(job)).timed_out);
    assert_quiet(drawn(job, SERIES_READ, "60x50000000"), "nccl-spin");
    assert_quiet(spinning(2400, 2400, "60x900"), "nccl-spin");
    assert_true(sample_of(run_of(spinning(2400, 2400, "60x900"))).timed_out);
    assert_quiet(spinning(300, 300, "20x900 40x0"), "nccl-spin");
    assert_quiet(spinning(2400, 1200, "20x900 40x0"), "nccl-spin");
    assert_quiet(spinning(3600, 3600, "20x900 40x0"), "nccl-spin");
    job = spinning(2400, 2400, "20x900 40x0");
    gpu_of(&job, 1)->stalled_s = known_int(0);
    assert_quiet(job, "nccl-spin");
    job = spinning(2400, 2400, "20x900 40x0");
    set_key(&job, "JobState", "COMPLETED");
    assert_quiet(job, "nccl-spin");
}

TEST(a_run_that_nccls_watchdog_ended_is_told_which_gpu_the_others_waited_for)
{
    struct snapshot job = spinning(600, 600, "60x900");
    set_key(&job, "JobState", "FAILED");
    struct run run = *run_of(job);
    run.cause_line = "RuntimeError: CUDA error: misaligned address";
    assert_false(trait_met_nccl_watchdog(&run));
    run.cause_line = "[Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1";
    assert_true(trait_met_nccl_watchdog(&run));

    job = spinning(2400, 2400, "20x900 40x0");
    gpu_of(&job, 1)->index = known_int(3);
    assert_contains(note(job, "nccl-spin"), "Only GPU 3 of n1 did not spin");
    gpu_of(&job, 1)->spinning_s = known_int(590);
    assert_null(trait_awaited_gpu(run_of(job)).usage);
    gpu_of(&job, 1)->spinning_s = UNKNOWN_INT;
    assert_null(trait_awaited_gpu(run_of(job)).usage);
}

TEST(heat_is_told_of_but_a_gpu_at_its_power_limit_is_just_busy)
{
    struct snapshot job = with_gpus(900, 900);
    gpu_of(&job, 1)->power_capped_s = known_int(3600);
    gpu_of(&job, 1)->throttled_s = known_int(200);
    assert_string_equal(note_ids(job), "");
    gpu_of(&job, 1)->throttled_s = known_int(1200);
    assert_contains(note(job, "gpu-throttled"), "was slowed for 20m by heat");
}

TEST(a_gpus_errors_get_a_note_where_they_are_not_the_cause)
{
    struct snapshot job = with_gpus(900, 900);
    gpu_of(&job, 1)->ecc_corrected = known_int(9);
    gpu_of(&job, 1)->xid = known_int(31);
    assert_string_equal(note_ids(job), "");
    gpu_of(&job, 0)->ecc_uncorrected = known_int(1);
    assert_contains(note(job, "gpu-fault"), "uncorrectable memory error (ECC)");
    set_key(&job, "JobState", "FAILED");
    assert_string_equal(note_ids(job), "");
    gpu_of(&job, 0)->ecc_uncorrected = known_int(0);
    assert_string_equal(note_ids(job), "gpu-kernel-error");
    set_key(&job, "JobState", "TIMEOUT");
    assert_quiet(job, "gpu-kernel-error");
}

TEST(a_trifle_of_spare_memory_gets_no_note)
{
    struct snapshot job = healthy();
    job.usage.mem_peak_bytes = known_int(MIB);
    assert_string_equal(note_ids(job), "spare-memory");
    set_key(&job, "AllocTRES", "cpu=8,mem=300M,node=1");
    job.usage.mem_alloc_bytes = known_int(300 * MIB);
    assert_string_equal(note_ids(job), "");
}

TEST(memory_that_an_mi300a_takes_from_the_host_is_not_called_spare)
{
    struct snapshot job = with_gpus(900, 900);
    job.usage.mem_peak_bytes = known_int(GIB);
    strcpy(gpu_of(&job, 0)->source, "amdgpu");
    assert_string_equal(note_ids(job), "spare-memory");
    gpu_of(&job, 0)->host_memory = known_int(1);
    assert_string_equal(note_ids(job), "");
    assert_unknown(sample_of(run_of(job)).working.node_bytes);
}

TEST(an_allocation_that_ran_nothing_gets_that_note_alone)
{
    struct snapshot job = drawn(with_gpus(0, 0), SERIES_CPU, "60x0");
    set_key(&job, "BatchFlag", "0");
    assert_quiet(job, "never-used");
    job.usage.steps_run = known_int(0);
    assert_string_equal(note_ids(job), "never-used");
}

TEST(a_failed_run_hears_only_of_large_waste)
{
    struct snapshot job = with_cpus_busy("3000,3000", 3);
    set_key(&job, "JobState", "FAILED");
    assert_string_equal(note_ids(job), "low-cpu");
    set_key(&job, "RunTime", "00:10:00");
    job.usage.cpu_us = known_int(1800 * USEC_PER_SEC);
    assert_string_equal(note_ids(job), "");
    set_key(&job, "JobState", "COMPLETED");
    assert_contains(note_ids(job), "low-cpu");
}

TEST(each_reason_for_a_gap_is_told)
{
    for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
        struct snapshot job = healthy();
        job.usage.gap = gap;
        assert_string_equal(note_ids(job), "measurement-gap");
        assert_contains(note(job, "measurement-gap"), gap_reason(gap));
    }
}

TEST(every_note_has_room_an_id_of_its_own_and_a_place_in_the_manual)
{
    const struct note_rule *tables[] = {gap_rules, memory_rules, time_rules,
                                        cpu_rules, gpu_rules,    profile_rules};
    const char *manual = read_text("docs/diagnosis.md"), *seen = "";
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct note_rule *rule = tables[i]; rule->id; rule++, count++) {
            const char *id = TEXT("`%s`", rule->id);
            assert_contains(manual, id);
            assert_null(strstr(seen, id));
            seen = TEXT("%s%s", seen, id);
        }
    }
    assert_in_range(count, 1, NOTES_MAX);
}

TEST(more_notes_than_a_receipt_shows_are_all_kept)
{
    struct snapshot job = with_gpus(0, 0);
    ((struct gpu_usage *)job.usage.gpus)[0].mem_peak_bytes = known_int(10 * GIB);
    job.usage.gap = GAP_EVENT_LOST;
    job.usage.mem_peak_bytes = known_int(15 * GIB);
    job.usage.io_stall_us = job.usage.mem_stall_us = known_int(2400 * USEC_PER_SEC);
    set_key(&job, "TimeLimit", "01:03:00");
    assert_int_equal(notes_for(job)->count, 7);
}

TEST(a_gap_in_a_series_is_not_taken_for_silence)
{
    const char *gap = ",,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,";
    const char *ten_points = "900,900,900,900,900,900,900,900,900,900";
    const enum series gapped[] = {SERIES_GPU, SERIES_READ, SERIES_WRITE};
    for (size_t i = 0; i < COUNT_OF(gapped); i++) {
        struct snapshot job = drawn(timed_out("10x8000 50x0"), gapped[i], "10x900 50x0");
        assert_string_not_equal(note(job, "hung"), "");
        job.usage.timeline.series[gapped[i]] = TEXT("%s%s", ten_points, gap);
        assert_quiet(job, "hung");
    }
    struct snapshot busy = timed_out("60x8000");
    busy.usage.timeline.series[SERIES_WRITE] = TEXT("%s%s", ten_points, gap);
    assert_quiet(busy, "output-stopped");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_healthy_run_gets_no_note),
        CASE(notes_come_costliest_first),
        CASE(a_slow_gpu_is_called_starved_only_if_the_cpus_were_flat_out),
        CASE(nobody_is_scolded_for_what_they_could_not_help_or_we_do_not_know),
        CASE(a_run_that_did_nothing_until_its_limit_hung),
        CASE(a_run_that_was_slow_paused_or_waited_by_design_did_not_hang),
        CASE(busy_cpus_with_no_more_output_are_only_a_suspicion),
        CASE(a_long_serial_phase_is_placed_and_priced),
        CASE(a_short_or_scattered_serial_part_is_no_phase),
        CASE(memory_that_keeps_growing_is_followed_to_its_limit),
        CASE(memory_that_levels_off_jumps_cycles_or_has_ample_room_is_not_growing),
        CASE(threads_that_share_cores_are_not_called_serial),
        CASE(threads_that_sleep_or_wait_for_other_jobs_do_not_share_cores),
        CASE(a_phase_in_which_threads_waited_for_a_crowded_node_is_not_serial),
        CASE(cpus_that_other_work_took_are_not_called_wasted),
        CASE(mapped_files_that_do_not_fit_thrash_but_a_file_read_twice_does_not),
        CASE(a_gpu_that_went_idle_for_long_is_told_from_one_that_pauses),
        CASE(an_idle_gpu_that_held_memory_or_came_unasked_is_not_blamed_on_the_program),
        CASE(a_gpu_was_never_used_only_if_nothing_opened_it_and_the_time_between_polls_is_known),
        CASE(a_busy_gpu_is_empty_only_if_its_sms_and_memory_or_else_its_power_say_so),
        CASE(a_smaller_gpu_is_one_that_the_cluster_has_and_that_holds_both_the_data_and_the_work),
        CASE(ranks_spin_in_nccl_only_if_gpus_that_had_worked_are_busy_with_nothing_in_silence),
        CASE(a_run_that_nccls_watchdog_ended_is_told_which_gpu_the_others_waited_for),
        CASE(heat_is_told_of_but_a_gpu_at_its_power_limit_is_just_busy),
        CASE(a_gpus_errors_get_a_note_where_they_are_not_the_cause),
        CASE(a_trifle_of_spare_memory_gets_no_note),
        CASE(memory_that_an_mi300a_takes_from_the_host_is_not_called_spare),
        CASE(an_allocation_that_ran_nothing_gets_that_note_alone),
        CASE(a_failed_run_hears_only_of_large_waste),
        CASE(each_reason_for_a_gap_is_told),
        CASE(every_note_has_room_an_id_of_its_own_and_a_place_in_the_manual),
        CASE(more_notes_than_a_receipt_shows_are_all_kept),
        CASE(a_gap_in_a_series_is_not_taken_for_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
