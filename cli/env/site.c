/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/site.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/subprocess.h"

#define SBATCH_SECONDS 20

static struct site loaded;
static const char *chosen_store;

static void read_slurm_line(void *unused, const struct conf_line *line)
{
    static const struct {
        const char *key;
        const char **value;
    } wanted[] = {
        {"PluginDir", &loaded.plugin_dir},
        {"PrologFlags", &loaded.prolog_flags},
        {"JobAcctGatherType", &loaded.gather},
        {"ProctrackType", &loaded.proctrack},
        {"TaskPlugin", &loaded.task_plugin},
        {"MailDomain", &loaded.mail_domain},
        {"MaxStepCount", &loaded.max_step_count},
        {"SlurmUser", &loaded.slurm_user},
        {"SlurmctldParameters", &loaded.slurmctld_parameters},
    };
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (conf_value(line, wanted[i].key)) {
            free((char *)*wanted[i].value);
            *wanted[i].value = must(strdup(conf_value(line, wanted[i].key)));
        }
    }
    if (conf_value(line, "PlugStackConfig"))
        loaded.plugstack =
            conf_file_beside(loaded.slurm_conf.text, conf_value(line, "PlugStackConfig"));
}

static void read_plugstack_line(void *unused, const struct conf_line *line)
{
    (void)unused;
    if (line->count < 2 || !text_is(basename(line->words[1]), "sreceipt.so") || loaded.line_count++)
        return;
    loaded.line_file = must(strdup(line->file));
    for (; loaded.word_count < line->count; loaded.word_count++)
        loaded.words[loaded.word_count] = must(strdup(line->words[loaded.word_count]));
}

static bool read_conf(const char *path, void (*each)(void *context, const struct conf_line *line))
{
    bool is_opened = conf_file_read(path, each, NULL);
    loaded.read_error = errno ? errno : loaded.read_error;
    return is_opened;
}

const struct site *site(void)
{
    static bool done;
    if (done)
        return &loaded;
    done = true;
    loaded.slurm_conf = conf_find_slurm();
    loaded.plugstack = conf_file_beside(loaded.slurm_conf.text, "plugstack.conf");
    if (*loaded.slurm_conf.text && read_conf(loaded.slurm_conf.text, read_slurm_line))
        read_conf(loaded.plugstack.text, read_plugstack_line);
    else
        *loaded.slurm_conf.text = '\0';
    settings_parse(&loaded.settings, loaded.word_count ? loaded.word_count - 2 : 0,
                   loaded.words + 2, NULL);
    return &loaded;
}

void site_choose_store(const char *store)
{
    chosen_store = store;
}

/* Where Slurm's commands fetch their configuration each time, only they can read it. */
static const char *ask_sbatch(void)
{
    char *help;
    if (subprocess_run(&help, (const char *const[]){"sbatch", "--help", NULL}, SBATCH_SECONDS) < 0)
        return NULL;
    char *notice = strstr(help, STORE_NOTICE "/");
    if (!notice)
        return NULL;
    notice += strlen(STORE_NOTICE);
    return strsep(&notice, " \n");
}

const char *site_store(void)
{
    static bool asked;
    if (!chosen_store || !*chosen_store)
        chosen_store = getenv("SRECEIPT_STORE");
    if (!chosen_store || !*chosen_store)
        chosen_store = site()->settings.store;
    if (!chosen_store && !*site()->slurm_conf.text && !asked) {
        asked = true;
        chosen_store = ask_sbatch();
    }
    return chosen_store;
}
