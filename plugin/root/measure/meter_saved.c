/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What of a meter outlives its recorder. */
#include "plugin/root/measure/meter.h"

static const char *series_name(size_t series)
{
    static const char *const names[SERIES_COUNT] = {
        [SERIES_CPU] = "cpu",           [SERIES_CPU_PEAK] = "cpu_peak",
        [SERIES_MEM_PEAK] = "mem_peak", [SERIES_READ] = "read",
        [SERIES_WRITE] = "write",       [SERIES_LOG] = "log",
        [SERIES_GPU] = "gpu",           [SERIES_GPU_MEM_PEAK] = "gpu_mem_peak",
    };
    return names[series];
}

static const char *figure_name(size_t figure)
{
    return figure_table[figure].row_key;
}

static const struct member usage_members[] = {
    MEMBER(struct step_usage, id),
    MEMBER(struct step_usage, name),
    MEMBER(struct step_usage, start_s),
    MEMBER(struct step_usage, elapsed_s),
    MEMBER(struct step_usage, tasks),
    MEMBER(struct step_usage, mem_limit_bytes),
    MEMBER(struct step_usage, oom_limit_bytes),
    MEMBER(struct step_usage, oom_victim),
    MEMBER_ARRAY(struct step_usage, figures, figure_name),
    MEMBER(struct step_usage, exit_code),
    MEMBER(struct step_usage, exit_signal),
    MEMBER(struct step_usage, command_id),
};

static const struct member program_members[] = {
    MEMBER(struct program_usage, name),
    MEMBER(struct program_usage, start_s),
    MEMBER(struct program_usage, end_s),
    MEMBER(struct program_usage, processes),
    MEMBER(struct program_usage, threads_peak),
    MEMBER(struct program_usage, largest_bytes),
    MEMBER(struct program_usage, cpus_allowed),
    MEMBER(struct program_usage, cpu_wait_us),
    MEMBER_ARRAY(struct program_usage, figures, figure_name),
    MEMBER(struct program_usage, exit_code),
    MEMBER(struct program_usage, exit_signal),
    MEMBER(struct program_usage, invocations),
    MEMBER(struct program_usage, last_status),
    MEMBER(struct program_usage, failures),
    MEMBER(struct program_usage, script_failures),
    MEMBER(struct program_usage, script_failures_s),
    MEMBER(struct program_usage, leftover),
    MEMBER(struct program_usage, stack_limit_bytes),
    MEMBER(struct program_usage, address_limit_bytes),
    MEMBER(struct program_usage, cpu_limit_s),
};

static const struct member row_members[] = {
    MEMBER_STRUCT(struct program_row, usage, program_members),
};

static const struct member programs_members[] = {
    MEMBER_COUNTED(struct program_table, rows, count, row_members),
    MEMBER_STRUCT(struct program_table, others, row_members),
};

static const struct member counters_members[] = {
    MEMBER_ARRAY(struct counters, of, counter_name),
};

static const struct member kinds_members[] = {
    MEMBER(struct memory_kinds, heap),
    MEMBER(struct memory_kinds, shared),
    MEMBER(struct memory_kinds, kernel),
};

static const struct member memory_members[] = {
    MEMBER(struct memory_track, working_peak),
    MEMBER(struct memory_track, kernel_peak),
    MEMBER(struct memory_track, mapped_peak),
    MEMBER_STRUCT(struct memory_track, at_peak, kinds_members),
    MEMBER_STRUCT(struct memory_track, latest, kinds_members),
    MEMBER(struct memory_track, last_kernel_peak),
    MEMBER(struct memory_track, last_cache),
    MEMBER(struct memory_track, last_io_bytes),
    MEMBER(struct memory_track, earlier_io_bytes),
};

static const struct member place_members[] = {
    MEMBER(struct cgroup_place, version),    MEMBER(struct cgroup_place, cpu),
    MEMBER(struct cgroup_place, memory),     MEMBER(struct cgroup_place, members),
    MEMBER(struct cgroup_place, job_memory),
};

static const struct member step_members[] = {
    MEMBER_STRUCT(struct step_state, usage, usage_members),
    MEMBER(struct step_state, uid),
    MEMBER(struct step_state, lists_programs),
    MEMBER(struct step_state, stepd),
    MEMBER(struct step_state, stepd_birth_us),
    MEMBER(struct step_state, scanned_ms),
    MEMBER(struct step_state, last_task),
    MEMBER(struct step_state, begun_ms),
    MEMBER(struct step_state, tasks_started),
    MEMBER(struct step_state, tasks_exited),
    MEMBER(struct step_state, final),
    MEMBER_STRUCT(struct step_state, place, place_members),
    MEMBER_STRUCT(struct step_state, baseline, counters_members),
    MEMBER(struct step_state, cpu_source),
    MEMBER(struct step_state, mem_source),
    MEMBER_STRUCT(struct step_state, memory, memory_members),
    MEMBER(struct step_state, cached_bytes),
    MEMBER(struct step_state, kernel_estimate_bytes),
    MEMBER(struct step_state, max_working_bytes),
    MEMBER(struct step_state, huge_fault_bytes),
    MEMBER(struct step_state, scanned_cpu_us),
};

static const struct member sums_members[] = {
    MEMBER(struct step_sums, cpu_source),
    MEMBER(struct step_sums, mem_source),
    MEMBER_ARRAY(struct step_sums, figures, figure_name),
    MEMBER(struct step_sums, cached_bytes),
    MEMBER_COUNTED(struct step_sums, rows, row_count, usage_members),
};

/* One series of timeline.values. */
static const struct member points_members[] = {
    {.key = "at",
     .kind = MEMBER_KIND_INT,
     .limit = UNITS_MAX,
     .size = sizeof(int64_t),
     .length = TIMELINE_MAX_POINTS},
};

static const struct member timeline_members[] = {
    MEMBER(struct timeline_track, doublings),
    MEMBER(struct timeline_track, end_ms),
    MEMBER_ARRAY(struct timeline_track, known, series_name),
    MEMBER_STRUCTS(struct timeline_track, values, series_name, points_members),
    MEMBER_ARRAY(struct timeline_track, gpu_watched_ms, NULL),
};

static const char *class_name(size_t cpu_class)
{
    return class_words[cpu_class];
}

static const char *wait_name(size_t kind)
{
    return wait_words[kind];
}

static const struct member times_members[] = {
    MEMBER_ARRAY(struct class_times, us, class_name),
    MEMBER(struct class_times, cpu_us),
};

static const struct member file_members[] = {
    MEMBER(struct tallied_file, path),
    MEMBER(struct tallied_file, inode),
    MEMBER(struct tallied_file, seen_at),
};

static const struct member spot_members[] = {
    MEMBER_UP_TO(struct tallied_spot, file, TALLY_MAX_FILES - 1),
    MEMBER_UP_TO(struct tallied_spot, cpu_class, CLASS_COUNT - 1),
    MEMBER(struct tallied_spot, offset),
    MEMBER(struct tallied_spot, us),
};

static const struct member rank_members[] = {
    MEMBER_UP_TO(struct tallied_rank, kind, RANK_KIND_COUNT - 1),
    MEMBER(struct tallied_rank, number),
    MEMBER(struct tallied_rank, us),
    MEMBER(struct tallied_rank, mpi_us),
};

static const struct member mount_members[] = {
    MEMBER(struct mount_wait, mount),
    MEMBER(struct mount_wait, wait_ms),
};

static const struct member profile_members[] = {
    MEMBER(struct profile_tally, is_off),
    MEMBER(struct profile_tally, job_id),
    MEMBER(struct profile_tally, counted_ms),
    MEMBER(struct profile_tally, counted_cpu_us),
    MEMBER(struct profile_tally, samples),
    MEMBER_STRUCT(struct profile_tally, sampled, times_members),
    MEMBER(struct profile_tally, doublings),
    MEMBER_STRUCTS(struct profile_tally, points, NULL, times_members),
    MEMBER(struct profile_tally, stuck_ms),
    MEMBER_ARRAY(struct profile_tally, wait_ms, wait_name),
    MEMBER_COUNTED(struct profile_tally, mounts, mount_count, mount_members),
    MEMBER_COUNTED(struct profile_tally, spots, spot_count, spot_members),
    MEMBER_COUNTED(struct profile_tally, ranks, rank_count, rank_members),
    MEMBER_COUNTED(struct profile_tally, files, file_count, file_members),
};

static const struct member meter_members[] = {
    MEMBER(struct meter_state, origin_ms),
    MEMBER(struct meter_state, suspended_ms),
    MEMBER(struct meter_state, steps_run),
    MEMBER(struct meter_state, gap),
    MEMBER(struct meter_state, stops_early),
    MEMBER_STRUCT(struct meter_state, ended, sums_members),
    MEMBER_STRUCT(struct meter_state, memory, memory_members),
    MEMBER(struct meter_state, job_cgroup),
    MEMBER_ARRAY(struct meter_state, earlier_job_figures, figure_name),
    MEMBER_ARRAY(struct meter_state, job_figures, figure_name),
    MEMBER_STRUCT(struct meter_state, programs, programs_members),
    MEMBER_STRUCT_AS("history", struct meter_state, timeline, timeline_members),
    MEMBER(struct meter_state, sampled_at),
    MEMBER(struct meter_state, scanned_at),
    MEMBER(struct meter_state, next_scan_at),
    MEMBER_ARRAY(struct meter_state, charted, figure_name),
    MEMBER(struct meter_state, log_position),
    MEMBER_STRUCT(struct meter_state, profile, profile_members),
};

void meter_save(const struct meter *meter, struct encoder *encoder)
{
    keyed_write(encoder, "meter", MEMBERS(meter_members), &meter->state);
    for (size_t i = 0; i < meter->step_count; i++)
        keyed_write(encoder, "step", MEMBERS(step_members), &meter->steps[i].state);
}

void meter_restore(struct meter *meter, const struct keyed_section *section)
{
    if (text_is(section->name, "meter")) {
        keyed_read(section, MEMBERS(meter_members), &meter->state);
    } else if (text_is(section->name, "step")) {
        struct step_state step = {0};
        keyed_read(section, MEMBERS(step_members), &step);
        meter_adopt(meter, &step);
    }
}
