/* Which row of the table of programs each process belongs to. */
#ifndef SRECEIPT_PLUGIN_MEASURE_PROGRAM_NAMING_H
#define SRECEIPT_PLUGIN_MEASURE_PROGRAM_NAMING_H

#include "plugin/measure/process_table.h"
#include "plugin/measure/program_table.h"

/* Gives a row to each process that is new or has started another program. It stops reading the
 * names of scripts once a few of those reads have hung. */
void programs_name_processes(struct program_table *programs, struct process_table *processes,
                             bool skips_tasks, int *failed_script_reads);

#endif
