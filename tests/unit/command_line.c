/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/command_line.h"

#include <fcntl.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "shared/core/util/base.h"
#include "tests/unit/support.h"

static const char *const site_files[] = {"captures", "slurm.conf", "plugstack.conf"};

static void write_site(const char *folder, const char *captures)
{
    const char *const texts[] = {captures, "",
                                 "optional sreceipt.so store=/nowhere help=" TEST_HELP "\n"};
    for (size_t i = 0; i < COUNT_OF(site_files); i++) {
        FILE *file = fopen(TEXT("%s/%s", folder, site_files[i]), "w");
        assert_non_null(file);
        fputs(texts[i], file);
        assert_int_equal(fclose(file), 0);
    }
}

static void remove_site(const char *folder)
{
    for (size_t i = 0; i < COUNT_OF(site_files); i++)
        unlink(TEXT("%s/%s", folder, site_files[i]));
    rmdir(folder);
}

/* A terminal ends with an error where a pipe ends with 0. */
static const char *read_all(int fd)
{
    char *text = NULL, block[4096];
    size_t length = 0;
    FILE *gathered = open_memstream(&text, &length);
    for (ssize_t got; (got = read(fd, block, sizeof block)) > 0;)
        fwrite(block, 1, (size_t)got, gathered);
    fclose(gathered);
    const char *kept = TEXT("%s", text);
    free(text);
    return kept;
}

/* The program writes to ends[1], and the test reads ends[0]. */
static const char *run_into(const int ends[2], const char *arguments, const char *captures)
{
    char folder[] = "/tmp/sreceipt-test.XXXXXX";
    assert_non_null(mkdtemp(folder));
    write_site(folder, captures);
    const char *build = getenv("BUILD");
    const char *command =
        TEXT("SLURM_CONF=%s/slurm.conf LC_ALL=C NO_COLOR=1 exec %s/sreceipt %s <%s/captures",
             folder, build ? build : "build", arguments, folder);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    close(ends[1]);
    const char *output = read_all(ends[0]);
    close(ends[0]);
    int status = -1;
    waitpid(child, &status, 0);
    remove_site(folder);
    assert_int_equal(status, 0);
    return output;
}

const char *sreceipt(const char *arguments, const char *captures)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    return run_into(ends, arguments, captures);
}

const char *sreceipt_on_terminal(int columns, const char *arguments, const char *captures)
{
    int ends[2];
    struct termios raw = {0};
    cfmakeraw(&raw);
    struct winsize size = {.ws_row = 24, .ws_col = (unsigned short)columns};
    assert_int_equal(openpty(&ends[0], &ends[1], NULL, &raw, &size), 0);
    return run_into(ends, arguments, captures);
}

json_t *sreceipt_json(const char *arguments, const char *captures)
{
    json_t *parsed = json_loads(sreceipt(arguments, captures), 0, NULL);
    assert_non_null(parsed);
    return parsed;
}
