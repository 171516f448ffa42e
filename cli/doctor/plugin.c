/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/checks.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/site.h"
#include "cli/env/subprocess.h"
#include "shared/core/util/files.h"
#include "shared/core/util/maybe.h"

#define COMMAND_SECONDS 20

static bool read_section(int fd, ElfW(Shdr) * section, const ElfW(Ehdr) * header, size_t index)
{
    return index < header->e_shnum &&
           file_read_at(fd, section, header->e_shoff + index * sizeof *section, sizeof *section);
}

/* The plugin cannot be loaded outside Slurm, so its symbols are looked up by hand. This gives the
 * number that Slurm compares with its own. Unknown if the file is no plugin. */
static maybe_int plugin_version_read(int fd)
{
    static const char wanted[] = "plugin_version";
    ElfW(Ehdr) header;
    ElfW(Shdr) symbols = {0}, names, home;
    if (!file_read_at(fd, &header, 0, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return UNKNOWN_INT;
    for (size_t i = 0; symbols.sh_type != SHT_DYNSYM; i++)
        if (!read_section(fd, &symbols, &header, i))
            return UNKNOWN_INT;
    ElfW(Sym) symbol;
    for (size_t at = 0;
         at < symbols.sh_size && file_read_at(fd, &symbol, symbols.sh_offset + at, sizeof symbol);
         at += sizeof symbol) {
        char name[sizeof wanted];
        uint32_t version = 0;
        if (read_section(fd, &names, &header, symbols.sh_link) &&
            file_read_at(fd, name, names.sh_offset + symbol.st_name, sizeof name) &&
            !memcmp(name, wanted, sizeof name) &&
            read_section(fd, &home, &header, symbol.st_shndx) &&
            file_read_at(fd, &version, home.sh_offset + symbol.st_value - home.sh_addr,
                         sizeof version))
            return known_int(version);
    }
    return UNKNOWN_INT;
}

static void check_version(const char *plugin, int fd)
{
    maybe_int built = plugin_version_read(fd);
    if (!built.known) {
        finding_say(FINDING_FAULT, "plugin-damaged", "%s is no Slurm plugin", plugin);
        finding_fix("install it again: make install");
        return;
    }
    char release[16];
    snprintf(release, sizeof release, " %d.%02d", (int)(built.value >> 16 & 0xff),
             (int)(built.value >> 8 & 0xff));
    char *output;
    if (subprocess_run(&output, (const char *const[]){"sinfo", "--version", NULL},
                       COMMAND_SECONDS) != 0) {
        finding_say(FINDING_NOTE, "version-unchecked",
                    "the plugin is built for Slurm%s; sinfo --version gives nothing to compare",
                    release);
    } else if (strstr(output, release)) {
        finding_say(FINDING_OK, "version", "the plugin is built for this Slurm,%s", release);
    } else {
        finding_say(FINDING_FAULT, "version-differs",
                    "the plugin is built for Slurm%s, but this is %.*s, which skips it with an "
                    "error from every sbatch",
                    release, (int)strcspn(output, "\n"), output);
        finding_fix("build it against this Slurm's headers: make clean install [SLURM_PREFIX=DIR]");
    }
}

/* With no arguments, each prints its usage and exits with 2. */
static void check_program(const char *plugin, const char *name)
{
    struct conf_path path = conf_file_beside(plugin, name);
    char *output;
    if (subprocess_run(&output, (const char *const[]){path.text, NULL}, COMMAND_SECONDS) != 2) {
        const char *said = *output ? output : "it is missing or not executable";
        finding_say(FINDING_FAULT, "program-missing", "%s does not run: %.*s", path.text,
                    (int)strcspn(said, "\n"), said);
        finding_fix("install it again beside the plugin: make clean install");
    }
}

struct exposure {
    struct conf_path to_all;  /* a file or folder that anybody can change */
    struct conf_path to_some; /* one that its owner or group can, who are not root */
};

/* Whoever can change a folder above a file can put another in its place. */
static void note_exposure(struct exposure *exposure, const char *file)
{
    char *path = realpath(file, NULL);
    for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0') {
        struct stat status;
        if (stat(path, &status) < 0)
            continue;
        mode_t mode = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) ? 0 : status.st_mode;
        if (mode & S_IWOTH)
            exposure->to_all = conf_file_beside("", path);
        else if (status.st_uid != 0 || ((mode & S_IWGRP) && status.st_gid != 0))
            exposure->to_some = conf_file_beside("", path);
    }
    free(path);
}

/* Many sites trust the account that installs their software, so that is no fault. */
static void say_exposure(const struct exposure *exposure)
{
    if (*exposure->to_all.text) {
        finding_say(FINDING_FAULT, "plugin-open",
                    "anybody can change %s, and so become root on the nodes",
                    exposure->to_all.text);
        finding_fix("chmod o-w %s", exposure->to_all.text);
    } else if (*exposure->to_some.text) {
        finding_say(FINDING_NOTE, "plugin-shared",
                    "%s can be changed by its owner or group, who can so become root on the nodes",
                    exposure->to_some.text);
        finding_fix("unless that is meant: chown root: %s", exposure->to_some.text);
    }
}

static void check_programs(const char *plugin)
{
    static const char *const names[] = {"sreceipt-recorder", "sreceipt-query", "sreceipt-deliver",
                                        "sreceipt-fit"};
    struct exposure exposure = {0};
    note_exposure(&exposure, plugin);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        note_exposure(&exposure, conf_file_beside(plugin, names[i]).text);
    say_exposure(&exposure);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check_program(plugin, names[i]);
}

/* Where slurm.conf names none, Slurm has the one that it was built with. */
static const char *plugin_dir(void)
{
    static const char *const show_config[] = {"scontrol", "show", "config", NULL};
    char *config;
    if (site()->plugin_dir || subprocess_run(&config, show_config, COMMAND_SECONDS) != 0)
        return site()->plugin_dir;
    char *value = strstr(config, "\nPluginDir ");
    if (!value)
        return NULL;
    value += strcspn(value, "=");
    value += strspn(value, "= ");
    return strsep(&value, "\n");
}

/* A name without a folder is looked for in PluginDir. */
struct conf_path plugin_path(void)
{
    const char *name = site()->line_count ? site()->words[1] : "";
    struct conf_path path = conf_file_beside("", name);
    if (!*name || *name == '/')
        return access(name, F_OK) == 0 ? path : (struct conf_path){""};
    for (const char *folder = plugin_dir(); folder; folder = strchr(folder, ':')) {
        folder += *folder == ':';
        snprintf(path.text, sizeof path.text, "%.*s/%s", (int)strcspn(folder, ":"), folder, name);
        if (access(path.text, F_OK) == 0)
            return path;
    }
    return (struct conf_path){""};
}

static void note_plugin(void *path, const struct conf_line *line)
{
    *(struct conf_path *)path = conf_file_beside("", line->words[line->count > 1]);
}

/* `make install` leaves a sample line that says where it put the plugin. */
static struct conf_path installed_plugin(void)
{
    struct conf_path self = {""}, plugin = {"/path/to/sreceipt.so"};
    if (readlink("/proc/self/exe", self.text, sizeof self.text - 1) > 0)
        conf_file_read(conf_file_beside(self.text, "../share/sreceipt/plugstack.conf").text,
                       note_plugin, &plugin);
    return plugin;
}

static void say_wrong_setting(void *unused, const char *message)
{
    (void)unused;
    finding_say(FINDING_FAULT, "setting-wrong", "%s", message);
    finding_fix("correct the line in %s; man sreceipt-plugin lists the settings",
                site()->line_file);
}

static void check_line(void)
{
    const struct site *found = site();
    finding_say(FINDING_OK, "line", "%s loads %s", found->line_file, found->words[1]);
    if (!text_is(found->words[0], "optional")) {
        finding_say(
            FINDING_FAULT, "line-required",
            "the line says \"%s\": after an upgrade of Slurm that would stop slurmd and sbatch",
            found->words[0]);
        finding_fix("start the line in %s with \"optional\"", found->line_file);
    }
    if (found->line_count > 1) {
        finding_say(FINDING_FAULT, "line-repeated", "the plugin is loaded %zu times",
                    found->line_count);
        finding_fix("keep only the line in %s", found->line_file);
    }
    if (found->slurmctld_parameters &&
        strcasestr(found->slurmctld_parameters, "enable_configless") &&
        !text_is(found->line_file, found->plugstack.text)) {
        finding_say(
            FINDING_FAULT, "line-not-sent",
            "configless Slurm sends nodes only plugstack.conf, not the files that it includes");
        finding_fix("move the line into %s, then: scontrol reconfigure", found->plugstack.text);
    }
    struct settings settings;
    settings_parse(&settings, found->word_count - 2, found->words + 2,
                   &(struct warnings){say_wrong_setting, NULL});
}

void check_plugin(void)
{
    const struct site *found = site();
    if (!*found->slurm_conf.text) {
        finding_say(site_store() ? FINDING_NOTE : FINDING_FAULT, "slurm-missing",
                    "no slurm.conf is here, so the plugin cannot be checked");
        finding_fix("run this on a compute node, or set SLURM_CONF");
        return;
    }
    if (!found->line_count) {
        finding_say(FINDING_FAULT, "line-missing", "%s has no line for sreceipt.so",
                    found->plugstack.text);
        finding_fix("echo 'optional %s store=/shared/sreceipt' >>%s  # then restart slurmd",
                    installed_plugin().text, found->plugstack.text);
        return;
    }
    check_line();
    check_pilot();
    struct conf_path plugin = plugin_path();
    int fd = open(plugin.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        finding_say(FINDING_FAULT, "plugin-missing", "%s is not on this host", found->words[1]);
        finding_fix("install the plugin on compute and login nodes, and give its full path in %s",
                    found->line_file);
        return;
    }
    check_version(plugin.text, fd);
    close(fd);
    check_programs(plugin.text);
}
