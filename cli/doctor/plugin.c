/* Whether Slurm will load the plugin, and the plugin find its programs. */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "cli/env/subprocess.h"
#include "shared/util/maybe.h"

#define COMMAND_SECONDS 20

static bool read_at(int fd, void *to, size_t size, size_t offset)
{
    return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int fd, ElfW(Shdr) * section, const ElfW(Ehdr) * header, size_t index)
{
    return index < header->e_shnum &&
           read_at(fd, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

/* The number that Slurm compares with its own. The plugin cannot be loaded outside Slurm. */
static maybe_int read_plugin_version(int fd)
{
    static const char wanted[] = "plugin_version";
    ElfW(Ehdr) header;
    ElfW(Shdr) symbols = {0}, names, home;
    if (!read_at(fd, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return UNKNOWN_INT;
    for (size_t i = 0; symbols.sh_type != SHT_DYNSYM; i++)
        if (!read_section(fd, &symbols, &header, i))
            return UNKNOWN_INT;
    ElfW(Sym) symbol;
    for (size_t at = 0;
         at < symbols.sh_size && read_at(fd, &symbol, sizeof symbol, symbols.sh_offset + at);
         at += sizeof symbol) {
        char name[sizeof wanted];
        uint32_t version = 0;
        if (read_section(fd, &names, &header, symbols.sh_link) &&
            read_at(fd, name, sizeof name, names.sh_offset + symbol.st_name) &&
            !memcmp(name, wanted, sizeof name) &&
            read_section(fd, &home, &header, symbol.st_shndx) &&
            read_at(fd, &version, sizeof version, home.sh_offset + symbol.st_value - home.sh_addr))
            return known_int(version);
    }
    return UNKNOWN_INT;
}

static void check_version(const char *plugin, int fd)
{
    maybe_int built = read_plugin_version(fd);
    if (!built.known) {
        doctor_say(FINDING_FAULT, "%s is no Slurm plugin", plugin);
        doctor_say(FINDING_FIX, "install it again: make install");
        return;
    }
    char release[16];
    snprintf(release, sizeof release, " %d.%02d", (int)(built.value >> 16 & 0xff),
             (int)(built.value >> 8 & 0xff));
    struct buffer output = {0};
    if (subprocess_run(&output, (const char *const[]){"sinfo", "--version", NULL},
                       COMMAND_SECONDS) != 0) {
        doctor_say(FINDING_NOTE,
                   "the plugin is built for Slurm%s; sinfo --version gives nothing to compare",
                   release);
    } else if (strstr(output.bytes, release)) {
        doctor_say(FINDING_OK, "the plugin is built for this Slurm,%s", release);
    } else {
        doctor_say(FINDING_FAULT,
                   "the plugin is built for Slurm%s, but this is %.*s, which skips it silently",
                   release, (int)strcspn(output.bytes, "\n"), output.bytes);
        doctor_say(FINDING_FIX,
                   "build it against this Slurm's headers: make clean install [SLURM_PREFIX=DIR]");
    }
    free(output.bytes);
}

/* With no arguments, each prints its usage and exits with 2. */
static void check_program(const char *plugin, const char *name)
{
    struct conf_path path = conf_file_beside(plugin, name);
    struct buffer output = {0};
    if (subprocess_run(&output, (const char *const[]){path.text, NULL}, COMMAND_SECONDS) != 2) {
        const char *said = output.length ? output.bytes : "it is missing or not executable";
        doctor_say(FINDING_FAULT, "%s does not run: %.*s", path.text, (int)strcspn(said, "\n"),
                   said);
        doctor_say(FINDING_FIX, "install it again beside the plugin: make clean install");
    }
    free(output.bytes);
}

/* A name without a folder is looked for in PluginDir. */
static struct conf_path locate(const char *name)
{
    struct conf_path path = conf_file_beside("", name);
    for (const char *folder = site()->plugin_dir; *name != '/' && folder;
         folder = strchr(folder, ':')) {
        folder += *folder == ':';
        snprintf(path.text, sizeof path.text, "%.*s/%s", (int)strcspn(folder, ":"), folder, name);
        if (access(path.text, F_OK) == 0)
            break;
    }
    return path;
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
    doctor_say(FINDING_FAULT, "%s", message);
    doctor_say(FINDING_FIX, "correct the line in %s; man sreceipt-plugin lists the settings",
               site()->line_file);
}

static void check_line(void)
{
    const struct site *found = site();
    doctor_say(FINDING_OK, "%s loads %s", found->line_file, found->words[1]);
    if (!text_is(found->words[0], "optional")) {
        doctor_say(
            FINDING_FAULT,
            "the line says \"%s\": after an upgrade of Slurm that would stop slurmd and sbatch",
            found->words[0]);
        doctor_say(FINDING_FIX, "start the line in %s with \"optional\"", found->line_file);
    }
    if (found->line_count > 1) {
        doctor_say(FINDING_FAULT, "the plugin is loaded %zu times", found->line_count);
        doctor_say(FINDING_FIX, "keep only the line in %s", found->line_file);
    }
    if (found->slurmctld_parameters &&
        strcasestr(found->slurmctld_parameters, "enable_configless") &&
        !text_is(found->line_file, found->plugstack.text)) {
        doctor_say(
            FINDING_FAULT,
            "configless Slurm sends nodes only plugstack.conf, not the files that it includes");
        doctor_say(FINDING_FIX, "move the line into %s, then: scontrol reconfigure",
                   found->plugstack.text);
    }
    struct settings settings;
    settings_parse(&settings, found->word_count - 2, found->words + 2,
                   &(struct warnings){say_wrong_setting, NULL});
}

struct conf_path doctor_check_plugin(void)
{
    const struct site *found = site();
    if (!*found->slurm_conf.text) {
        doctor_say(site_store() ? FINDING_NOTE : FINDING_FAULT,
                   "no slurm.conf is here, so the plugin cannot be checked");
        doctor_say(FINDING_FIX, "run this on a compute node, or set SLURM_CONF");
        return (struct conf_path){""};
    }
    if (!found->line_count) {
        doctor_say(FINDING_FAULT, "%s has no line for sreceipt.so", found->plugstack.text);
        doctor_say(FINDING_FIX,
                   "echo 'optional %s store=/shared/sreceipt' >>%s  # then restart slurmd",
                   installed_plugin().text, found->plugstack.text);
        return (struct conf_path){""};
    }
    check_line();
    struct conf_path plugin = locate(found->words[1]);
    int fd = open(plugin.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        doctor_say(FINDING_FAULT, "%s is not on this host", plugin.text);
        doctor_say(FINDING_FIX,
                   "install the plugin on compute and login nodes, and give its full path in %s",
                   found->line_file);
        return (struct conf_path){""};
    }
    check_version(plugin.text, fd);
    close(fd);
    check_program(plugin.text, "sreceipt-recorder");
    check_program(plugin.text, "sreceipt-query");
    return plugin;
}
