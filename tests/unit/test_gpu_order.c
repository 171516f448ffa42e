#include "tests/unit/support.h"

#include <stdlib.h>
#include <unistd.h>

#include "plugin/gpu/gres_conf.h"
#include "shared/util/files.h"

static const char *device_for(const char *gres_conf, size_t index)
{
    static const struct gpu_devices devices = {
        3, {{.files = {"nvidia2"}}, {.files = {"nvidia0"}}, {.files = {"nvidia1"}}}};
    char path[] = "/tmp/gres.conf.XXXXXX";
    int fd = mkstemp(path);
    assert_true(file_write(fd, gres_conf, strlen(gres_conf)));
    struct gres_conf conf = {0};
    gres_conf_read(&conf, path, "n2");
    close(fd);
    unlink(path);
    const struct gpu_device *device = gres_conf_device(&conf, &devices, index);
    return device ? device->files[0] : "none";
}

TEST(slurms_gpu_index_follows_gres_conf)
{
    assert_string_equal(device_for("Name=gpu File=/dev/nvidia[1-2]\n", 0), "nvidia1");
    assert_string_equal(device_for("Name=gpu File=/dev/nvidia[1-2]\n", 2), "none");
    assert_string_equal(device_for("NodeName=n1 Name=gpu File=/dev/nvidia0\nnodename=n[2-3] \\\n "
                                   "name=gpu file=/dev/nvidia1 # x\n",
                                   0),
                        "nvidia1");
    assert_string_equal(device_for("AutoDetect=nvml\n", 0), "nvidia2");
    assert_string_equal(device_for("AutoDetect=nvml\nName=gpu File=/dev/nvidia[1-2]\n", 1),
                        "nvidia1");
    assert_string_equal(device_for("Name=gpu File=/dev/accel0\n", 0), "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(slurms_gpu_index_follows_gres_conf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
