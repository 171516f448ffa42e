/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The profile, from the recorder's spots to the receipt. The program whose functions are named is
 * a copy of this one. */
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/core/capture/classes.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/files.h"
#include "shared/user/naming/naming.h"
#include "shared/user/naming/symbols.h"
#include "shared/user/receipt/profile_lines.h"
#include "shared/user/receipt/receipt.h"
#include "shared/user/run/profile.h"
#include "tests/unit/jobs.h"
#include "tests/unit/stand_in_site.h"

#define START 1750000000
#define PATIENCE_MS (120 * MS_PER_SEC)

/* Each has 8 bytes, and is followed by 8 that are of no function. */
#define FUNCTION(name, symbol)                                                            \
    __asm__(".pushsection .text\n.globl " symbol "\n.type " symbol ", %function\n" symbol \
            ": .skip 16\n.size " symbol ", 8\n.popsection");                              \
    extern const char(name)[] __asm__(symbol)
FUNCTION(own_step, "_ZN3sim6SolverIdE4stepEi");
FUNCTION(linked_blas, "dgemm_kernel_TEST");
FUNCTION(linked_mpi, "MPIDI_test_progress");
FUNCTION(reading, "___pread64");

static int add_offset(struct dl_phdr_info *program, size_t size, void *place)
{
    (void)size;
    uintptr_t *address = place, relative = *address - program->dlpi_addr;
    for (const ElfW(Phdr) *one = program->dlpi_phdr; one < program->dlpi_phdr + program->dlpi_phnum;
         one++)
        if (one->p_type == PT_LOAD && relative - one->p_vaddr < one->p_filesz)
            *address = relative - one->p_vaddr + one->p_offset;
    return 1;
}

static struct buffer this_program(void)
{
    static struct buffer bytes;
    int fd = open("/proc/self/exe", O_RDONLY);
    assert_true(bytes.length || file_read(&bytes, fd, 256 * MIB));
    close(fd);
    return bytes;
}

static const char *copy_program(const char *name)
{
    int fd = creat(site_path(name), 0700);
    assert_true(file_write(fd, this_program().bytes, this_program().length));
    close(fd);
    return site_path(name);
}

static struct spot spot_in(const char *path, const char *code, enum cpu_class cpu_class, int64_t ms)
{
    struct stat status;
    uintptr_t offset = (uintptr_t)code;
    assert_int_equal(stat(path, &status), 0);
    dl_iterate_phdr(add_offset, &offset);
    return (struct spot){path,
                         known_int((int64_t)status.st_ino),
                         known_int(status.st_mtime),
                         known_int((int64_t)offset),
                         cpu_class,
                         known_int(ms)};
}

/* As a recorder leaves it, with two like points in time. */
static struct profile_text recorded(struct spot spots[], size_t count)
{
    struct profile totals = {.samples = known_int(1000), .ranks = known_int(2)};
    struct class_timeline timeline = {.step_s = 1, .count = 2};
    for (const struct spot *spot = spots; spot < spots + count; spot++) {
        totals.class_ms[spot->cpu_class] =
            maybe_add(totals.class_ms[spot->cpu_class], spot->cpu_ms);
        for (size_t i = 0; i < timeline.count; i++)
            timeline.cpu_ms[i][spot->cpu_class] += spot->cpu_ms.value / 2;
    }
    struct profile_text text = {.raw = spots_write(&test_arena, (struct spots){spots, count})};
    assert_true(profile_write(&text, &test_arena, &totals, NULL, &timeline, NULL));
    return text;
}

static struct profile_text named(struct spot spots[], size_t count)
{
    struct profile_text text = recorded(spots, count);
    profile_name(&text, &test_arena, (struct naming_limits){.deadline = now_ms() + PATIENCE_MS});
    assert_null(text.raw);
    return text;
}

TEST(spots_become_functions_and_one_past_a_functions_end_has_no_name)
{
    const char *path = copy_program("a,b;c");
    struct spot spots[] = {
        spot_in(path, own_step, CLASS_OWN, 300), spot_in(path, own_step + 7, CLASS_OWN, 200),
        spot_in(path, own_step + 8, CLASS_OWN, 100), spot_in(path, reading, CLASS_KERNEL, 400)};
    struct profile_text text = named(spots, COUNT_OF(spots));
    assert_string_equal(text.functions, "ms:500,is:own,in:a\\x2cb\\x3bc,fn:sim::Solver::step;"
                                        "ms:400,is:kernel,in:a\\x2cb\\x3bc,fn:___pread64;"
                                        "ms:100,is:own,in:a\\x2cb\\x3bc");
    assert_string_equal(profile_functions(&text).items[0].library, "a,b;c");
    assert_string_equal(text.totals, "samples:1000,own:600,kernel:400,k_read:400,ranks:2");
}

TEST(libraries_that_are_linked_statically_are_classed_by_function)
{
    const char *path = copy_program("static");
    struct spot spots[] = {
        spot_in(path, own_step, CLASS_OWN, 200), spot_in(path, linked_blas, CLASS_OWN, 500),
        spot_in(path, linked_mpi, CLASS_OWN, 100), spot_in(path, linked_mpi, CLASS_KERNEL, 100),
        spot_in(path, linked_blas, CLASS_KERNEL, 100)};
    struct profile_text text = named(spots, COUNT_OF(spots));
    assert_string_equal(text.totals,
                        "samples:1000,own:200,math:500,mpi:200,kernel:100,k_other:100");
    assert_string_equal(text.timeline, "1,10,o10a25m10k5,o10a25m10k5");
}

/* This program has the naming's own list of the libraries' marks, so it seems to hold them all. */
TEST(a_stripped_program_that_holds_a_library_has_unknown_time_and_no_ranks)
{
    const char *path = site_path("stripped");
    struct buffer program = this_program();
    const ElfW(Ehdr) *header = (const void *)program.bytes;
    for (int has_mark = 1; has_mark >= 0; has_mark--) {
        char *bytes =
            memcpy(arena_alloc(&test_arena, program.length, 1), program.bytes, program.length);
        ElfW(Shdr) *sections = (void *)(bytes + header->e_shoff);
        for (ElfW(Shdr) *one = sections; one < sections + header->e_shnum; one++)
            if (one->sh_type == SHT_SYMTAB || (!has_mark && !(one->sh_flags & SHF_EXECINSTR)))
                one->sh_type = SHT_NULL;
        int fd = creat(path, 0700);
        assert_true(file_write(fd, bytes, program.length));
        close(fd);
        struct spot spots[] = {spot_in(path, linked_mpi, CLASS_OWN, 900),
                               spot_in(path, reading, CLASS_KERNEL, 100)};
        assert_string_equal(named(spots, COUNT_OF(spots)).totals,
                            has_mark ? "samples:1000,unknown:900,own:0,kernel:100,k_other:100"
                                     : "samples:1000,own:900,kernel:100,k_other:100,ranks:2");
    }
}

TEST(a_file_that_is_not_the_one_that_ran_keeps_only_its_own_name)
{
    const char *names[] = {"gone", "replaced", "rewritten", "fifo", "cut", "huge"};
    struct spot spots[COUNT_OF(names)];
    assert_int_equal(mkfifo(site_path("fifo"), 0600), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = text_is(names[i], "fifo") ? site_path("fifo") : copy_program(names[i]);
        if (text_is(names[i], "cut") || text_is(names[i], "huge"))
            assert_int_equal(truncate(path, text_is(names[i], "cut") ? 5000 : 16 * GIB), 0);
        spots[i] = spot_in(path, own_step, CLASS_OWN, 9 - (int64_t)i);
    }
    unlink(site_path("gone"));
    spots[1].inode.value++;
    spots[2].seen_at.value--;
    assert_string_equal(named(spots, COUNT_OF(spots)).functions,
                        "ms:9,is:own,in:gone;ms:8,is:own,in:replaced;ms:7,is:own,in:rewritten;"
                        "ms:6,is:own,in:fifo;ms:5,is:own,in:cut;"
                        "ms:4,is:own,in:huge,fn:sim::Solver::step");
}

TEST(a_damaged_file_costs_only_its_own_names)
{
    const char *sound = copy_program("sound"), *damaged = copy_program("damaged");
    struct buffer program = this_program();
    int64_t sections = (int64_t)((const ElfW(Ehdr) *)(void *)program.bytes)->e_shoff;
    int fd = open(damaged, O_WRONLY);
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 8; i++) {
            char byte = (char)random_below(256);
            int64_t at = sections + random_below((int64_t)program.length - sections);
            assert_int_equal(pwrite(fd, &byte, 1, round > 20 && !i ? random_below(800) : at), 1);
        }
        struct spot spots[] = {spot_in(sound, own_step, CLASS_OWN, 2),
                               spot_in(damaged, own_step, CLASS_OWN, 1)};
        assert_contains(named(spots, 2).functions, "ms:2,is:own,in:sound,fn:sim::Solver::step");
    }
    close(fd);
}

static bool hang(int locks)
{
    (void)locks;
    return pause() == 0;
}

TEST(naming_that_hangs_ends_at_its_deadline_with_the_classes_and_libraries)
{
    struct spot spot = spot_in(copy_program("slow"), own_step, CLASS_OWN, 9);
    struct profile_text text = recorded(&spot, 1);
    profile_name(&text, &test_arena, (struct naming_limits){now_ms() + 20, hang, 0});
    assert_null(text.raw);
    assert_string_equal(text.functions, "ms:9,is:own,in:slow");
    assert_known(profile_totals(&text).class_ms[CLASS_OWN], 9);
}

TEST(symbols_are_named_as_their_authors_know_them)
{
    static const char *const cases[][2] = {
        {"solve.part.0", "solve"},
        {"main._omp_fn.1", "main"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"main.(*T).run", "main.(*T).run"},
        {"__grid_MOD_relax", "grid::relax"},
        {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
        {"_ZN12_GLOBAL__N_14sortISt6vectorIiSaIiEEEEvRT_.isra.0", "sort"},
        {"_ZN3VecltERKS_", "Vec::operator<"},
        {"_ZN3VecixEi", "Vec::operator[]"},
        {"_Znot mangled", "_Znot mangled"},
        {"a_name_that_is_too_long_for_the_room", "a_name_that_is_too_long_for_..."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char name[32];
        symbol_name(name, sizeof name, cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(libraries_and_their_look_alikes_have_the_right_class)
{
    static const char *const files[][2] = {
        {"/usr/lib/libmpi.so.40", "mpi"},
        {"/opt/ompi/mca_btl_vader.so", "mpi"},
        {"/usr/lib/libmpfr.so.6", "own"},
        {"/x/torch/lib/libgomp-a34b3233.so.1", "threads"},
        {"/x/libcublas.so.12", "gpu"},
        {"/x/numpy.libs/libscipy_openblas64_-ff651d7f.so", "math"},
        {"/x/site-packages/numpy/core/_multiarray_umath.so", "math"},
        {"/home/u/numpy/bin/solver", "own"},
        {"/x/libblast.so", "own"},
        {"/usr/lib/libz.so.1.2.13", "compression"},
        {"/usr/lib/libzmq.so.5", "own"},
        {"/usr/bin/python3.11", "interpreter"},
        {"/usr/lib/libRblas.so", "math"},
        {"/opt/cray/pe/lib64/libmpi_gnu_123.so.12", "mpi"},
        {"/opt/cray/pe/lib64/libsci_cray_mp.so.5", "math"},
        {"/opt/intel/mpi/libfabric/lib/prov/libpsm3-fi.so", "mpi"},
        {"/opt/intel/mkl/lib/libmkl_avx512.so.2", "math"},
        {"/x/site-packages/mpi4py/MPI.cpython-311-x86_64-linux-gnu.so", "mpi"},
        {"/x/site-packages/torch/lib/libtorch_python.so", "interpreter"},
        {"/x/libsharp.so.0", "own"},
        {"/x/libsharpyuv.so.0", "own"},
        {"/usr/lib64/atlas/libtatlas.so.3", "math"},
        {"/x/jdk/lib/libzip.so", "compression"},
        {"/x/julia/libjulia-internal.so.1", "own"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(TEXT("%s %s", files[i][0], class_words[class_of_file(files[i][0])]),
                            TEXT("%s %s", files[i][0], files[i][1]));
    assert_int_equal(class_of_function("deflate_slow", CLASS_INTERPRETER), CLASS_COMPRESSION);
    assert_int_equal(class_of_function("deflate_", CLASS_OWN), CLASS_OWN);
    assert_int_equal(class_of_function("inflate_ensemble_", CLASS_OWN), CLASS_OWN);
    assert_true(file_serves_callers("/lib64/ld-linux-x86-64.so.2"));
    assert_true(file_serves_callers("/opt/intel/lib/libintlc.so.5"));
    assert_false(file_serves_callers("/home/u/bin/ld-prune"));
    assert_int_equal(class_of_function("_PyEval_EvalFrameDefault", CLASS_OWN), CLASS_INTERPRETER);
    assert_int_equal(class_of_function("PyArray_Sum", CLASS_MATH), CLASS_MATH);
}

static void fill_with_noise(char *text, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++)
        text[i] = (char)(random_below(3) ? 'x' : 1 + random_below(255));
    text[random_below((int64_t)size)] = '\0';
}

TEST(any_profile_adds_at_most_2_kib_and_comes_back)
{
    for (int round = 0; round < 200; round++) {
        struct snapshot job = healthy();
        size_t plain_bytes = strlen(written(&job));
        maybe_int numbers[sizeof(struct profile) / sizeof(maybe_int)] = {0};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            numbers[i] = known_int(random_below(INT32_MAX));
        struct profile totals;
        memcpy(&totals, numbers, sizeof totals);
        struct mount_waits mounts = {.count = PROFILE_MAX_MOUNTS};
        for (size_t i = 0; i < mounts.count; i++)
            fill_with_noise(mounts.items[i].mount, sizeof mounts.items[i].mount);
        struct hot_functions functions = {.count = PROFILE_MAX_FUNCTIONS};
        for (size_t i = 0; i < functions.count; i++)
            fill_with_noise(functions.items[i].name, sizeof functions.items[i].name);
        struct class_timeline timeline = {.step_s = 4, .count = PROFILE_MAX_POINTS};
        for (size_t i = 0; i < timeline.count * CLASS_COUNT; i++)
            timeline.cpu_ms[i / CLASS_COUNT][i % CLASS_COUNT] = random_below(100000);
        assert_true(profile_write(&job.usage.profile, &test_arena, &totals, &mounts, &timeline,
                                  &functions));
        assert_in_range(strlen(written(&job)) - plain_bytes, 1, PROFILE_MAX_BYTES);

        const struct profile_text *text = &run_of(job)->per_node->usage.profile;
        assert_known(profile_totals(text).stuck_s, totals.stuck_s.value);
        assert_string_equal(profile_functions(text).items[0].name, functions.items[0].name);
        profile_timeline(&timeline, text);
        assert_int_equal(timeline.step_s * (int64_t)timeline.count, 4 * PROFILE_MAX_POINTS);
    }
}

static void set_functions(struct snapshot *job, struct hot_functions functions)
{
    struct profile totals = profile_totals(&job->usage.profile);
    assert_true(profile_write(&job->usage.profile, &test_arena, &totals, NULL, NULL, &functions));
}

static struct profile with_ranks(int64_t busiest, int64_t its_mpi_ms)
{
    return (struct profile){
        .ranks = known_int(8),
        .busiest = {known_int(busiest), known_int(1000), known_int(its_mpi_ms)}};
}

TEST(a_run_adds_up_its_nodes_and_one_with_no_profile_is_unknown)
{
    struct snapshot nodes[3];
    const char *text = "";
    for (int i = 0; i < 3; i++) {
        nodes[i] = sample_snapshot(SNAPSHOT_END, TEXT("n%d", i + 1), START);
        set_key(&nodes[i], "NumNodes", "3");
        set_key(&nodes[i], "NumCPUs", "24");
        set_key(&nodes[i], "NodeList", "n[1-3]");
        if (i)
            make_part(&nodes[i]);
        if (i < 2) {
            set_profile(&nodes[i], with_ranks(8 * i, 900 - 800 * i),
                        (int[CLASS_COUNT]){[CLASS_OWN] = 10 + 80 * i, [CLASS_MPI] = 90 - 80 * i});
            set_functions(&nodes[i],
                          (struct hot_functions){1, {{"f", "app", CLASS_OWN, known_int(5)}}});
        }
        text = TEXT("%s%s", text, written(&nodes[i]));
    }
    const struct run *run = only_run(text);
    assert_known(run->profile_samples, 10000);
    assert_int_equal(run->class_ms[CLASS_UNKNOWN], nodes[2].usage.cpu_us.value / 1000);
    assert_int_equal(run->class_ms[CLASS_MPI], run->class_ms[CLASS_UNKNOWN]);
    assert_float_equal(run->cpu_compute_efficiency.value, run->cpu_efficiency.value * 2 / 3, 1e-6);
    assert_known(run_hot_functions(run).items[0].cpu_ms, 10);
    assert_known(run_profile(run).totals.busiest.rank, 8);
    assert_string_equal(run_profile(run).busiest_node->node, "n2");
}

static const char *receipt_of(struct snapshot job)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    receipt_write_for_log(out, run_of(job), &(struct policy){0}, (struct history_view){0});
    fclose(out);
    const char *copy = TEXT("%s", text);
    free(text);
    return copy;
}

static const char *receipt_from(int64_t samples)
{
    struct snapshot job = healthy();
    set_profile(&job, (struct profile){.samples = known_int(samples)},
                (int[CLASS_COUNT]){
                    [CLASS_OWN] = 23, [CLASS_MATH] = 58, [CLASS_MPI] = 12, [CLASS_UNKNOWN] = 7});
    int64_t ms = job.usage.cpu_us.value / 1000;
    set_functions(&job, (struct hot_functions){
                            2,
                            {{"dgemm", "libopenblasp-r0.3.21.so", CLASS_MATH, known_int(ms / 2)},
                             {"\033[2J", "app", CLASS_OWN, known_int(ms / 10)}}});
    return receipt_of(job);
}

TEST(the_receipt_is_as_exact_as_its_samples)
{
    assert_contains(receipt_from(5000),
                    "  CPU     [##############..]  88%  7h of CPU time on 8 CPUs\n"
                    "  Compute [############....]  77%  6h 09m of that, the rest in MPI\n"
                    "  Spent   58% in math libraries, 23% in own code, 12% in MPI, 7% unknown\n"
                    "  Hottest 50% in dgemm (libopenblasp), 10% in \\x1b[2J (app)\n");
    assert_contains(receipt_from(100),
                    "about 6h 09m of that, the rest in MPI\n  Spent   about 60% in math");
    assert_null(strstr(receipt_from(PROFILE_MIN_SAMPLES - 1), "Spent"));
    assert_null(strstr(receipt_from(PROFILE_MIN_SAMPLES - 1), "Compute"));
}

TEST(a_function_is_told_with_the_place_that_says_most)
{
    static const struct {
        struct hot_function function;
        const char *words;
    } cases[] = {
        {{"poll", "libc.so.6", CLASS_MPI, {0}}, "poll (for MPI)"},
        {{"read", "libc.so.6", CLASS_KERNEL, {0}}, "read (kernel)"},
        {{"qsort", "libc.so.6", CLASS_OWN, {0}}, "qsort (libc)"},
        {{"", "libgomp-a34b3233.so.1", CLASS_THREADS, {0}}, "libgomp"},
        {{"add", "_multiarray_umath.cpython-311-x86_64-linux-gnu.so", CLASS_MATH, {0}},
         "add (_multiarray_umath)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(function_in_words(&cases[i].function, 60).text, cases[i].words);
}

TEST(a_line_that_is_short_of_room_keeps_the_largest_shares)
{
    struct snapshot job = healthy();
    set_profile(&job, (struct profile){0},
                (int[CLASS_COUNT]){[CLASS_INTERPRETER] = 35,
                                   [CLASS_MATH] = 31,
                                   [CLASS_THREADS] = 17,
                                   [CLASS_KERNEL] = 11,
                                   [CLASS_OWN] = 3,
                                   [CLASS_UNKNOWN] = 3});
    assert_contains(receipt_of(job),
                    "Spent   35% interpreter, 31% math libraries, 17% threading, 11% kernel\n");
}

TEST(a_program_is_shown_with_its_busy_cpus_and_not_its_idle_threads)
{
    struct snapshot job = healthy();
    struct program_usage lmp = {.name = "lmp",
                                .start_s = known_int(0),
                                .end_s = known_int(20),
                                .processes = known_int(2),
                                .threads_peak = known_int(6),
                                .cpus_allowed = known_int(2),
                                .cpu_us = known_int(36 * USEC_PER_SEC)};
    job.usage.programs = &lmp;
    job.usage.program_count = 1;
    assert_contains(receipt_of(job),
                    "PROCS  CPU  BUSY CPUS\n  lmp      0s-20s      2  36s        1.8\n");
    lmp.cpu_us = known_int(43 * USEC_PER_SEC);
    assert_contains(receipt_of(job), "43s        2.0\n");
    lmp.end_s = known_int(9);
    assert_contains(receipt_of(job), "PROCS  CPU\n");
}

TEST(waits_are_told_where_they_held_the_job_up)
{
    struct snapshot job = healthy();
    struct profile totals = {
        .wait_ms = {[WAIT_FILESYSTEM] = known_int(600000), [WAIT_PIPE] = known_int(3000000)}};
    struct mount_waits mounts = {1, {{"/scratch", known_int(600000)}}};
    assert_true(profile_write(&job.usage.profile, &test_arena, &totals, &mounts, NULL, NULL));
    assert_contains(receipt_of(job), "  Waited  10m for /scratch\n");
    job.usage.cpu_us = known_int(USEC_PER_SEC);
    assert_contains(receipt_of(job), "  Waited  10m for /scratch\n");
    totals.wait_ms[WAIT_FILESYSTEM].value *= 3;
    assert_true(profile_write(&job.usage.profile, &test_arena, &totals, &mounts, NULL, NULL));
    assert_contains(receipt_of(job), "  Waited  10m for /scratch, 20m for other files\n");
    totals.wait_ms[WAIT_FILESYSTEM] = UNKNOWN_INT;
    assert_true(profile_write(&job.usage.profile, &test_arena, &totals, NULL, NULL, NULL));
    assert_contains(receipt_of(job), "  Waited  50m for pipes\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_CASE(spots_become_functions_and_one_past_a_functions_end_has_no_name),
        SITE_CASE(libraries_that_are_linked_statically_are_classed_by_function),
        SITE_CASE(a_stripped_program_that_holds_a_library_has_unknown_time_and_no_ranks),
        SITE_CASE(a_file_that_is_not_the_one_that_ran_keeps_only_its_own_name),
        SITE_CASE(a_damaged_file_costs_only_its_own_names),
        SITE_CASE(naming_that_hangs_ends_at_its_deadline_with_the_classes_and_libraries),
        CASE(symbols_are_named_as_their_authors_know_them),
        CASE(libraries_and_their_look_alikes_have_the_right_class),
        CASE(any_profile_adds_at_most_2_kib_and_comes_back),
        CASE(a_run_adds_up_its_nodes_and_one_with_no_profile_is_unknown),
        CASE(the_receipt_is_as_exact_as_its_samples),
        CASE(a_function_is_told_with_the_place_that_says_most),
        CASE(a_line_that_is_short_of_room_keeps_the_largest_shares),
        CASE(a_program_is_shown_with_its_busy_cpus_and_not_its_idle_threads),
        CASE(waits_are_told_where_they_held_the_job_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
