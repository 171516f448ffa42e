/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <inttypes.h>

#include "shared/core/capture/escape.h"
#include "shared/core/capture/keys.h"
#include "shared/core/util/units.h"

static void write_heading(FILE *out, const struct snapshot *snapshot)
{
    if (snapshot->banner) {
        escape_write(out, snapshot->banner, "=");
    } else {
        escape_write(out, snapshot->cluster ? snapshot->cluster : "Slurm", "=");
        fputs(" HPC cluster", out);
    }
    fprintf(out, "\n\n" HEADING " %" PRId64 "\n\n", snapshot->job_id.value);

    fprintf(out, "captured %s\n\n",
            units_local_time(snapshot->captured_at.value, "%a %b %-d %H:%M:%S %Z %Y", "").text);
}

/* Zero stands for "not measured" in these keys, so a small job's memory gets more digits. */
static void write_site_keys(FILE *out, const struct node_usage *usage)
{
    int64_t bytes = int_or(usage->mem_peak_bytes, 0);
    double gibibytes = (double)(bytes ? max(bytes, MIB) : 0) / (double)GIB;
    fprintf(out, "MaxRAM=%.*fG\n", bytes >= GIB ? 1 : bytes ? 3 : 0, gibibytes);
    fputs("MaxVMSize=0G\nAveCPUFreq=0K\n", out);
    fprintf(out, "AveDiskRead=%" PRId64 "\n", int_or(usage->read_bytes, 0));
    fprintf(out, "AveDiskWrite=%" PRId64 "\n", int_or(usage->write_bytes, 0));
}

/* Lists of resources keep their "=": "cpu=4,mem=8G". Keys start with a capital, and these lists'
 * names do not. */
static bool may_keep_equals(const struct field *field)
{
    if ((!strstr(field->key, "TRES") && !strstr(field->key, "Tres")) || strchr(field->value, ' '))
        return false;
    bool capital = false;
    for (const char *at = field->value; *at; at++) {
        if (*at == '=' && capital)
            return false;
        capital = *at != ',' && (capital || (*at >= 'A' && *at <= 'Z'));
    }
    return true;
}

static void write_record(FILE *out, const struct record *record)
{
    for (size_t i = 0; i < record->count; i++) {
        const struct field *field = &record->fields[i];
        if (i > 0 && field->starts_line)
            fputs(text_is(field->key, "Nodes") ? "\n     " : "\n   ", out);
        else if (i > 0)
            fputc(' ', out);
        fprintf(out, "%s=", field->key);
        escape_write(out, field->value, may_keep_equals(field) ? "" : "=");
    }
    fputs("\n\n", out);
}

void capture_write(FILE *out, const struct snapshot *snapshot)
{
    size_t lines = 1;
    for (size_t i = 1; i < snapshot->record.count; i++)
        lines += snapshot->record.fields[i].starts_line;
    write_heading(out, snapshot);
    write_site_keys(out, &snapshot->usage);
    fprintf(out, KEY_FORMAT "=%d\n" KEY_RECORD_LINES "=%zu\n", CAPTURE_FORMAT, lines);
    keys_write(out, snapshot);
    fputc('\n', out);
    write_record(out, &snapshot->record);
}
