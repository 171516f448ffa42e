/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which device Slurm means by an index. The orders are those of Slurm's gres.c and gres_gpu.c. */
#include "tests/unit/support.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/root/gpu/order.h"
#include "shared/core/util/files.h"

#define NVIDIA(file, name, ...)                          \
    {                                                    \
        GPU_NVIDIA, {.model = name}, {file}, __VA_ARGS__ \
    }
#define AMD(file, name, ...)                                   \
    {                                                          \
        GPU_AMD, {.model = name}, {file, "card0"}, __VA_ARGS__ \
    }
#define WHOLE .mig_slices = 0

/* Like all below, in the order of the bus, which is not that of their files. */
static const struct gpu_devices three_alike = {3,
                                               {NVIDIA("nvidia2", "NVIDIA A100", WHOLE),
                                                NVIDIA("nvidia0", "NVIDIA A100", WHOLE),
                                                NVIDIA("nvidia1", "NVIDIA A100", WHOLE)}};

static const struct gpu_devices two_models = {
    4,
    {NVIDIA("nvidia3", "NVIDIA A10", WHOLE), NVIDIA("nvidia2", "NVIDIA A10", WHOLE),
     NVIDIA("nvidia1", "NVIDIA A100 80GB", WHOLE), NVIDIA("nvidia0", "NVIDIA A100 80GB", WHOLE)}};

static void read_text_with(void (*read_file)(struct gres_conf *, const char *, const char *),
                           struct gres_conf *conf, const char *text)
{
    int fd = memfd_create("conf", 0);
    assert_true(file_write(fd, text, strlen(text)));
    read_file(conf, TEXT("/proc/self/fd/%d", fd), "n2");
    close(fd);
}

/* The files of the node n2's first four indices, with "?" for a doubt and "*" after a slice. */
static const char *order_of(const struct gpu_devices *devices, const char *slurm_conf,
                            const char *gres_conf)
{
    static struct gres_conf conf;
    conf = (struct gres_conf){0};
    read_text_with(gres_conf_read_node, &conf, slurm_conf);
    read_text_with(gres_conf_read, &conf, gres_conf);
    const char *order = "";
    for (size_t index = 0; index < 4; index++) {
        struct gpu_place place = gpu_order_find(&conf, devices, index);
        order = TEXT("%s%s%s%s", order, index ? " " : "",
                     place.device ? place.device->files[0] : "?", place.is_slice ? "*" : "");
    }
    return order;
}

#define assert_order(devices, slurm_conf, gres_conf, wanted) \
    assert_string_equal(order_of(&(devices), slurm_conf, gres_conf), wanted)

TEST(without_autodetect_the_index_follows_gres_conf)
{
    assert_order(three_alike, "", "Name=gpu File=/dev/nvidia[1-2]\n", "nvidia1 nvidia2 ? ?");
    assert_order(three_alike, "",
                 "NodeName=n1 Name=gpu File=/dev/nvidia0\nnodename=n[2-3] \\\n "
                 "name=gpu file=/dev/nvidia1 # x\n",
                 "nvidia1 ? ? ?");
    assert_order(three_alike, "", "Name=gpu File=/dev/accel0\n", "? ? ? ?");
    assert_order(three_alike, "NodeName=n2 Gres=gpu:2", "Name=\"gpu\" File=\"/dev/nvidia[0-2]\"\n",
                 "nvidia0 nvidia1 ? ?");
}

static const char typed[] = "Name=gpu Type=a100 File=/dev/nvidia[0-1]\n"
                            "Name=gpu Type=a10 File=/dev/nvidia[2-3]\n";

TEST(types_come_in_the_order_of_slurm_conf)
{
    assert_order(two_models, "NodeName=n[1-4] Gres=gpu:A10:2,nic:1,gpu:a100:no_consume:2", typed,
                 "nvidia2 nvidia3 nvidia0 nvidia1");
    assert_order(two_models, "NodeName=DEFAULT Gres=gpu:a10,gpu:a100:2\nNodeName=n2 CPUs=4", typed,
                 "nvidia2 nvidia0 nvidia1 ?");
    assert_order(two_models, "NodeName=n2 Gres=gpu:a10:1,gpu:a100:2,gpu:a10:1", typed,
                 "nvidia2 nvidia3 nvidia0 nvidia1");
    assert_order(two_models, "NodeName=n2 Gres=gpu:4", typed, "nvidia0 nvidia1 nvidia2 nvidia3");
}

TEST(several_types_on_a_node_that_slurm_conf_lacks_are_in_doubt)
{
    assert_order(two_models, "NodeName=n1 Gres=gpu:4", typed, "? ? ? ?");
}

TEST(nvml_sorts_by_the_bus_and_the_nvidia_detector_by_file)
{
    assert_order(three_alike, "", "AutoDetect=nvml\n", "nvidia2 nvidia0 nvidia1 ?");
    assert_order(three_alike, "", "AutoDetect=nvml\nName=gpu File=/dev/nvidia[1-2]\n",
                 "nvidia2 nvidia1 ? ?");
    assert_order(three_alike, "NodeName=n2 Gres=gpu:a100:3", "AutoDetect=nvidia\n",
                 "nvidia0 nvidia1 nvidia2 ?");
    assert_order(three_alike, "", "AutoDetect=oneapi\n", "? ? ? ?");
}

TEST(a_count_below_the_nodes_takes_the_first_files_of_that_type)
{
    assert_order(three_alike, "NodeName=n2 Gres=gpu:2", "AutoDetect=nvml\n", "nvidia0 nvidia1 ? ?");
    assert_order(two_models, "NodeName=n2 Gres=gpu:a10:1,gpu:a100_80gb:2", "AutoDetect=nvml\n",
                 "nvidia2 nvidia1 nvidia0 ?");
    assert_order(two_models, "NodeName=n2 Gres=gpu:h100:2", "AutoDetect=nvml\n", "? ? ? ?");
}

TEST(a_record_whose_type_is_not_the_models_is_sorted_by_its_file)
{
    assert_order(three_alike, "NodeName=n2 Gres=gpu:big:3",
                 "AutoDetect=nvml\nName=gpu Type=big File=/dev/nvidia[0-2]\n",
                 "nvidia0 nvidia1 nvidia2 ?");
    assert_order(three_alike, "NodeName=n2 Gres=gpu:big:1",
                 "AutoDetect=nvml\nName=gpu Type=big File=/dev/nvidia0 Links=0,-1\n", "? ? ? ?");
}

TEST(a_nodes_own_autodetect_wins_wherever_it_stands)
{
    const char *own = "NodeName=n2 AutoDetect=off Name=gpu File=/dev/nvidia[0-2]\n";
    assert_order(three_alike, "", TEXT("%sAutoDetect=nvml\n", own), "nvidia0 nvidia1 nvidia2 ?");
    assert_order(three_alike, "", TEXT("AutoDetect=nvml\n%s", own), "nvidia0 nvidia1 nvidia2 ?");
    assert_order(three_alike, "", "Name=gpu File=/dev/nvidia[0-2] AutoDetect=nvml\n",
                 "nvidia0 nvidia1 nvidia2 ?");
}

TEST(where_either_detector_may_have_run_only_what_they_agree_on_is_certain)
{
    static const struct gpu_devices partly_sorted = {3,
                                                     {NVIDIA("nvidia0", "A100", WHOLE),
                                                      NVIDIA("nvidia2", "A100", WHOLE),
                                                      NVIDIA("nvidia1", "A100", WHOLE)}};
    assert_order(partly_sorted, "", "AutoDetect=full\n", "nvidia0 ? ? ?");
    assert_order(partly_sorted, "", "", "nvidia0 ? ? ?");
}

TEST(mig_slices_come_after_whole_gpus)
{
    static const struct gpu_devices mixed = {
        2, {NVIDIA("nvidia0", "A100", .mig_slices = 2), NVIDIA("nvidia1", "A100", WHOLE)}};
    assert_order(mixed, "NodeName=n2 Gres=gpu:3g.20gb:2,gpu:a100:1", "AutoDetect=nvml\n",
                 "nvidia1 nvidia0* nvidia0* ?");
    assert_order(mixed, "NodeName=n2 Gres=gpu:2", "AutoDetect=nvml\n", "? ? ? ?");
    assert_order(mixed, "",
                 "Name=gpu MultipleFiles=/dev/nvidia-caps/nvidia-cap21,/dev/nvidia0\n"
                 "Name=gpu File=/dev/nvidia1\nName=gpu MultipleFiles=/dev/nvidia[0-1]\n",
                 "nvidia0* nvidia1 ? ?");
}

TEST(amd_devices_are_in_the_order_of_the_bus_unless_they_are_partitioned)
{
    static const struct gpu_devices whole = {
        2, {AMD("renderD129", "MI210", WHOLE), AMD("renderD128", "MI210", WHOLE)}};
    static const struct gpu_devices partitioned = {
        2, {AMD("renderD128", "MI300X", .partitioned = true), AMD("renderD136", "MI300X", WHOLE)}};
    const char *other_name = "NodeName=n2 Gres=gpu:instinct:2";
    assert_order(whole, other_name, "AutoDetect=rsmi\n", "renderD129 renderD128 ? ?");
    assert_order(whole, other_name,
                 "AutoDetect=rsmi\nName=gpu Type=instinct File=/dev/dri/renderD[128-129]\n",
                 "? ? ? ?");
    assert_order(partitioned, "NodeName=n2 Gres=gpu:9", "AutoDetect=rsmi\n", "? ? ? ?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(without_autodetect_the_index_follows_gres_conf),
        CASE(types_come_in_the_order_of_slurm_conf),
        CASE(several_types_on_a_node_that_slurm_conf_lacks_are_in_doubt),
        CASE(nvml_sorts_by_the_bus_and_the_nvidia_detector_by_file),
        CASE(a_count_below_the_nodes_takes_the_first_files_of_that_type),
        CASE(a_record_whose_type_is_not_the_models_is_sorted_by_its_file),
        CASE(a_nodes_own_autodetect_wins_wherever_it_stands),
        CASE(where_either_detector_may_have_run_only_what_they_agree_on_is_certain),
        CASE(mig_slices_come_after_whole_gpus),
        CASE(amd_devices_are_in_the_order_of_the_bus_unless_they_are_partitioned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
