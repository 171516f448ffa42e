/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/signatures.h"

#include "shared/core/util/base.h"

/* The first row that matches a line gives its rank and cause. Its certainty is the highest of all
 * that match, so that `Exception in thread "main"` makes a full Java heap fatal. In a pattern, only
 * `*` is special. */
static const struct signature {
    enum rank rank;
    enum cause cause;
    enum certainty certainty;
    const char *pattern;
} signatures[] = {
    /* Alarms that mean nothing */
    {RANK_NOISE, CAUSE_NONE, MENTION, "*Unable to register cu* factory*"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*failed call to cuInit*"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*ERROR: pip's dependency resolver *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "ERROR: ld.so: object *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "fatal: not a git repository*"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "wandb: *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*[E::idx_find_and_load] *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*Error in sys.excepthook*"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*: error importing function definition for *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*: cannot set terminal process group *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "QStandardPaths: *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*XDG_RUNTIME_DIR*"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "libGL error: *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "Error while loading conda entry point*"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "Error processing line * of *.pth:"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*MPI startup(): *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*: RECEIVED SIGNAL TERM"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*error: pyxis: *[INFO] *"},

    /* Limits of the process */
    {RANK_SPECIFIC, CAUSE_PROCESS_LIMIT, MENTION, "*pthread_create failed (EAGAIN)*"},
    {RANK_SPECIFIC, CAUSE_PROCESS_LIMIT, MENTION,
     "*pthread_create*Resource temporarily unavailable*"},
    {RANK_SPECIFIC, CAUSE_PROCESS_LIMIT, MENTION,
     "*hread creation failed: Resource temporarily unavailable*"},
    {RANK_SPECIFIC, CAUSE_PROCESS_LIMIT, MENTION, "*fork: *Resource temporarily unavailable"},
    {RANK_SPECIFIC, CAUSE_PROCESS_LIMIT, MENTION, "*unable to create *native thread*"},
    {RANK_SPECIFIC, CAUSE_PROCESS_LIMIT, MENTION, "*can't start new thread"},
    {RANK_INNER, CAUSE_PROCESS_LIMIT, FATAL, "# Cannot create * thread. Out of system resources."},
    {RANK_SPECIFIC, CAUSE_OPEN_FILE_LIMIT, MENTION, "*Too many open files*"},
    {RANK_SPECIFIC, CAUSE_FILE_SIZE_LIMIT, FATAL, "*File size limit exceeded*"},
    {RANK_SPECIFIC, CAUSE_FILE_SIZE_LIMIT, MENTION, "* File too large*"},
    {RANK_SPECIFIC, CAUSE_CPU_TIME_LIMIT, FATAL, "*CPU time limit exceeded*"},

    /* Storage */
    {RANK_SPECIFIC, CAUSE_DISK_FULL, FATAL, "*: error writing *: No space left on device"},
    {RANK_SPECIFIC, CAUSE_DISK_FULL, FATAL, "*: write error: No space left on device"},
    {RANK_SPECIFIC, CAUSE_DISK_FULL, FATAL, "*: error writing *: Disk quota exceeded"},
    {RANK_SPECIFIC, CAUSE_DISK_FULL, FATAL, "*: write error: Disk quota exceeded"},
    {RANK_SPECIFIC, CAUSE_DISK_FULL, MENTION, "*No space left on device*"},
    {RANK_SPECIFIC, CAUSE_DISK_FULL, MENTION, "*Disk quota exceeded*"},

    /* Memory that --mem does not govern */
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*CUDA out of memory*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*HIP out of memory*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*CUDA error: out of memory*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*CUDA_ERROR_OUT_OF_MEMORY*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*cudaErrorMemoryAllocation*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*CUBLAS_STATUS_ALLOC_FAILED*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*hipErrorOutOfMemory*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "cupy.*OutOfMemoryError*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*RESOURCE_EXHAUSTED: Out of memory*"},
    {RANK_SPECIFIC, CAUSE_GPU_MEMORY, MENTION, "*OOM when allocating tensor*GPU*"},
    {RANK_SPECIFIC, CAUSE_JAVA_HEAP, MENTION, "*OutOfMemoryError: Java heap space*"},
    {RANK_SPECIFIC, CAUSE_JAVA_HEAP, MENTION, "*OutOfMemoryError*GC overhead limit exceeded*"},

    /* Memory that was refused, with no kill */
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "MemoryError*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "*MemoryError: Unable to allocate*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "*std::bad_alloc*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "*cannot allocate vector of size*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "*Cannot allocate memory*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "*DefaultCPUAllocator: *memory*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, FATAL, "# There is insufficient memory for the Java*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "*n't allocate memory*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "*ould not allocate memory*"},
    {RANK_SPECIFIC, CAUSE_ALLOCATION, MENTION, "*ailed to allocate * bytes*"},

    /* Missing software */
    {RANK_SPECIFIC, CAUSE_LIBRARY, FATAL, "*: error while loading shared libraries: *"},
    {RANK_SPECIFIC, CAUSE_LIBRARY, FATAL, "*: symbol lookup error: *"},
    {RANK_SPECIFIC, CAUSE_LIBRARY, MENTION, "*: version `*' not found (required by *"},
    {RANK_SPECIFIC, CAUSE_LIBRARY, MENTION, "*: cannot open shared object file*"},
    {RANK_SPECIFIC, CAUSE_LIBRARY, MENTION, "*java.lang.UnsatisfiedLinkError*"},
    {RANK_SPECIFIC, CAUSE_MODULE, MENTION, "ModuleNotFoundError: *"},
    {RANK_SPECIFIC, CAUSE_MODULE, MENTION, "ImportError: No module named *"},
    {RANK_SPECIFIC, CAUSE_MODULE, FATAL, "/*python*: No module named *"},
    {RANK_SPECIFIC, CAUSE_MODULE, MENTION, "*there is no package called *"},
    {RANK_SPECIFIC, CAUSE_MODULE, FATAL, "Error: Could not find or load main class *"},
    {RANK_SPECIFIC, CAUSE_MODULE, MENTION, "*java.lang.NoClassDefFoundError*"},
    {RANK_SPECIFIC, CAUSE_MODULE, FATAL, "Can't locate * in @INC*"},
    {RANK_SPECIFIC, CAUSE_MODULE, MENTION, "*ArgumentError: Package * not found*"},
    {RANK_SPECIFIC, CAUSE_MODULE, FATAL, "PackagesNotFoundError: *"},
    {RANK_SETUP, CAUSE_MODULE, FATAL, "Lmod has detected the following error:*"},
    {RANK_SETUP, CAUSE_MODULE, FATAL, "*Unable to locate a modulefile for *"},
    {RANK_SETUP, CAUSE_MODULE, FATAL, "CommandNotFoundError: *"},
    {RANK_SETUP, CAUSE_MODULE, FATAL, "CondaError: Run 'conda init' *"},
    {RANK_SETUP, CAUSE_MODULE, FATAL, "EnvironmentNameNotFound: *"},
    {RANK_SETUP, CAUSE_MODULE, FATAL, "EnvironmentLocationNotFound: *"},
    {RANK_SETUP, CAUSE_MODULE, FATAL, "Could not find conda environment: *"},
    {RANK_SETUP, CAUSE_MODULE, FATAL, "*activate: No such file or directory"},
    {RANK_INNER, CAUSE_COMMAND_NOT_FOUND, FATAL, "*: line *: -*: command not found"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*: command not found"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*sh: *: *: not found"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*/slurm_script: *: *: not found"},
    {RANK_SETUP, CAUSE_NONE, SUSPECT, "*: line *: cd: *"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*: line *: ./*: No such file or directory"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*: Command not found."},
    {RANK_SETUP, CAUSE_NONE, SUSPECT, "*: line *: *sh: No such file or directory"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*: bad interpreter: *"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*: cannot execute: required file not found"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*error: execve(): *No such file or directory"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, MENTION, "make*: *: No such file or directory"},
    {RANK_SETUP, CAUSE_COMMAND_NOT_FOUND, FATAL, "*run was unable to * the specified *"},
    {RANK_SPECIFIC, CAUSE_PERMISSION, MENTION, "PermissionError: *"},
    {RANK_SETUP, CAUSE_PERMISSION, FATAL, "*: line *: *: Permission denied"},
    {RANK_SETUP, CAUSE_PERMISSION, FATAL, "*/slurm_script: *: Permission denied"},
    {RANK_COMPLAINT, CAUSE_PERMISSION, MENTION, "*: Permission denied"},

    /* Crashes, as bash, dash, srun, MPI and the runtimes report them */
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*: line *: * Segmentation fault *"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*: line *: * Bus error *"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*: line *: * Illegal instruction *"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*: line *: * Floating point exception*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Segmentation fault"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Bus error"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Illegal instruction"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Floating point exception"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Segmentation fault (core dumped)"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Bus error (core dumped)"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Illegal instruction (core dumped)"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Floating point exception (core dumped)"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "srun: error: *: Segmentation fault*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "srun: error: *: Bus error*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "srun: error: *: Illegal instruction*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "srun: error: *: Floating point exception*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*ignal*Segmentation fault*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*ignal*Bus error*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*ignal*Illegal instruction*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*ignal*Floating*point exception*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "forrtl: severe (174): SIGSEGV*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "Fatal Python error: Segmentation fault"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, " * caught segfault *"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "#  SIG* at pc=*"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "*Caught signal 11 *"},
    {RANK_SPECIFIC, CAUSE_CRASH, FATAL, "=   KILLED BY SIGNAL: 11 *"},
    {RANK_ERROR, CAUSE_CRASH, FATAL, "*: Assertion `*' failed."},
    {RANK_ERROR, CAUSE_CRASH, FATAL, "double free or corruption*"},
    {RANK_ERROR, CAUSE_CRASH, FATAL, "free(): *"},
    {RANK_ERROR, CAUSE_CRASH, FATAL, "malloc(): *"},
    {RANK_ERROR, CAUSE_CRASH, FATAL, "*(): invalid pointer"},
    {RANK_ERROR, CAUSE_CRASH, FATAL, "corrupted * vs. prev_size*"},
    {RANK_ERROR, CAUSE_CRASH, FATAL, "corrupted double-linked list*"},
    {RANK_ERROR, CAUSE_CRASH, FATAL, "*stack smashing detected*: terminated"},
    {RANK_ECHO, CAUSE_CRASH, FATAL, "*: line *: * Aborted  *"},
    {RANK_ECHO, CAUSE_CRASH, FATAL, "Aborted"},
    {RANK_ECHO, CAUSE_CRASH, FATAL, "Aborted (core dumped)"},

    /* MPI */
    {RANK_ERROR, CAUSE_MPI, FATAL, "* An error occurred in MPI_*"},
    {RANK_ERROR, CAUSE_MPI, FATAL, "*Fatal error in *MPI_*"},
    {RANK_ERROR, CAUSE_MPI, FATAL, "There are not enough slots available in the system*"},
    {RANK_ERROR, CAUSE_MPI, FATAL, "The application appears to have been direct launched*"},
    {RANK_ERROR, CAUSE_MPI, FATAL, "An ORTE daemon has unexpectedly failed*"},
    {RANK_ERROR, CAUSE_MPI, FATAL, "A process or daemon was unable to complete a TCP connection"},
    {RANK_ERROR, CAUSE_MPI, FATAL, "*ORTE was unable to reliably start *"},
    {RANK_ERROR, CAUSE_MPI, FATAL, "All nodes which are allocated for this job are *"},
    {RANK_ERROR, CAUSE_MPI, FATAL, "*: unable to run bstrap_proxy *"},
    {RANK_MESSAGE, CAUSE_MPI, DECLARED, "* UCX  ERROR *"},
    {RANK_ECHO, CAUSE_MPI, FATAL, "MPI_ABORT was invoked on rank *"},
    {RANK_ECHO, CAUSE_MPI, FATAL, "*application called MPI_Abort(*"},
    {RANK_ECHO, CAUSE_MPI, FATAL, "* detected that one or more processes exited*"},
    {RANK_ECHO, CAUSE_MPI, FATAL, "* has exited due to process rank *"},
    {RANK_ECHO, CAUSE_MPI, FATAL, "* noticed that process rank * exited on*"},
    {RANK_ECHO, CAUSE_MPI, FATAL, "* noticed that the job aborted*"},
    {RANK_ECHO, CAUSE_MPI, FATAL, "* total process* failed to start"},
    {RANK_ECHO, CAUSE_NONE, MENTION, "forrtl: error (78): process killed*"},
    {RANK_ECHO, CAUSE_MPI, FATAL, "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES"},
    {RANK_ECHO, CAUSE_MPI, MENTION, "[*] [[*] ORTE_ERROR_LOG: *"},
    {RANK_ECHO, CAUSE_MPI, MENTION, "[*] PMIX ERROR: *"},
    {RANK_ECHO, CAUSE_NONE, MENTION, "[*] * MPI_ERR*"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "[*] * more process* sent help message *"},

    /* GPUs */
    {RANK_MESSAGE, CAUSE_GPU, DECLARED, "CUDA error*"},
    {RANK_MESSAGE, CAUSE_GPU, MENTION, "*CUDA error*"},
    {RANK_MESSAGE, CAUSE_GPU, MENTION, "*CUDA_ERROR_*"},
    {RANK_MESSAGE, CAUSE_GPU, DECLARED, "*Cuda failure *"},
    {RANK_MESSAGE, CAUSE_GPU, DECLARED, "*NCCL failure *"},
    {RANK_MESSAGE, CAUSE_GPU, DECLARED, "* failed an illegal memory access *"},
    {RANK_MESSAGE, CAUSE_GPU, MENTION, "*NCCL error*"},
    {RANK_MESSAGE, CAUSE_GPU, MENTION, "*Watchdog caught collective operation timeout*"},

    /* Launchers and workflows */
    {RANK_ERROR, CAUSE_NONE, FATAL, "srun: fatal: *"},
    {RANK_ERROR, CAUSE_NONE, FATAL, "srun: error: Unable to create step *"},
    {RANK_ERROR, CAUSE_NONE, FATAL, "srun: error: Unable to allocate resources*"},
    {RANK_ERROR, CAUSE_NONE, FATAL, "srun: *nrecognized option *"},
    {RANK_ERROR, CAUSE_NONE, FATAL, "srun: error: Invalid *"},
    {RANK_INNER, CAUSE_NONE, FATAL, "*error: pyxis:     *"},
    {RANK_ERROR, CAUSE_NONE, FATAL, "*error: pyxis: failed to *"},
    {RANK_ECHO, CAUSE_NONE, FATAL, "*error: pyxis: couldn't start container"},
    {RANK_ECHO, CAUSE_NONE, MENTION, "*error: pyxis: *"},
    {RANK_ERROR, CAUSE_NONE, FATAL, "srun: *First task exited *s ago"},
    {RANK_ERROR, CAUSE_NONE, FATAL, "*error: * CANCELLED AT * DUE TO *"},
    {RANK_ERROR, CAUSE_NONE, FATAL, "*error: Detected * oom*kill event*"},
    {RANK_ECHO, CAUSE_NONE, MENTION, "srun: error: *"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "slurmstepd*"},
    {RANK_NOISE, CAUSE_NONE, MENTION, "*error: * CANCELLED AT *"},
    {RANK_ECHO, CAUSE_SIGNAL, FATAL, "*: line *: * Killed  *"},
    {RANK_ECHO, CAUSE_SIGNAL, FATAL, "Killed"},
    {RANK_ECHO, CAUSE_SUBCOMMAND, FATAL, "make*: * [*] Error *"},
    {RANK_MESSAGE, CAUSE_SUBCOMMAND, FATAL, "*: *.  Stop."},
    {RANK_ECHO, CAUSE_SUBCOMMAND, MENTION, "Error in rule *:"},
    {RANK_ECHO, CAUSE_SUBCOMMAND, FATAL, "Exiting because a job execution failed*"},
    {RANK_ECHO, CAUSE_SUBCOMMAND, FATAL, "ERROR ~ Error executing process > *"},
    {RANK_ECHO, CAUSE_SUBCOMMAND, MENTION, "*Error executing process > *"},
    {RANK_ECHO, CAUSE_EXCEPTION, MENTION, "subprocess.CalledProcessError: *"},
    {RANK_ECHO, CAUSE_EXCEPTION, FATAL, "torch.distributed.*ChildFailedError*"},
    {RANK_ECHO, CAUSE_EXCEPTION, MENTION, "*Error: Caught * in *."},
    {RANK_ECHO, CAUSE_EXCEPTION, MENTION, "*DatasetGenerationError: *"},
    {RANK_ECHO, CAUSE_EXCEPTION, MENTION, "Error executing job with overrides: *"},
    {RANK_ECHO, CAUSE_EXCEPTION, FATAL, "Set the environment variable HYDRA_FULL_ERROR=1 *"},
    {RANK_ECHO, CAUSE_NONE, FATAL, "*Error termination via *"},
    {RANK_ECHO, CAUSE_NONE, FATAL, "Error termination. Backtrace:"},
    {RANK_ECHO, CAUSE_NONE, FATAL, "ERROR STOP*"},
    {RANK_ECHO, CAUSE_NONE, FATAL, "STOP 1"},
    {RANK_ECHO, CAUSE_NONE, FATAL, "*FOAM *exiting"},

    /* Languages. Python's tracebacks span lines, so log_scan.c follows them. */
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "*python*: can't open file *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "Exception in thread \"main\" *"},
    {RANK_ERROR, CAUSE_EXCEPTION, MENTION, "Exception in thread \"*"},
    {RANK_ERROR, CAUSE_EXCEPTION, MENTION, "java.*Exception*"},
    {RANK_INNER, CAUSE_EXCEPTION, MENTION, "Caused by: *.*"},
    {RANK_INNER, CAUSE_EXCEPTION, MENTION, "*nested task error: *"},
    {RANK_INNER, CAUSE_EXCEPTION, MENTION, "Caused by error*:"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "{Error *"},
    {RANK_ECHO, CAUSE_EXCEPTION, FATAL, "Error in * (line *)"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "Error using *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "License checkout failed*"},
    {RANK_ECHO, CAUSE_EXCEPTION, FATAL, "r(*);"},
    {RANK_ERROR, CAUSE_EXCEPTION, MENTION, "Error in * : *"},
    {RANK_ERROR, CAUSE_EXCEPTION, MENTION, "Error in `*`:"},
    {RANK_ECHO, CAUSE_EXCEPTION, FATAL, "Execution halted"},
    {RANK_ECHO, CAUSE_EXCEPTION, FATAL, "Node.js v*"},
    {RANK_ECHO, CAUSE_EXCEPTION, FATAL, "Execution of * aborted due to compilation errors."},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "Illegal division by zero at *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "*.rb:*:in *: * (*Error)"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "A USER ERROR has occurred: *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "Erroneous write. *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "terminate called after throwing *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "Fortran runtime error: *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "forrtl: severe *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "ERROR: LoadError: *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "thread 'main' *panicked at *"},
    {RANK_ERROR, CAUSE_EXCEPTION, FATAL, "panic: runtime error: *"},
    {RANK_MESSAGE, CAUSE_NONE, FATAL, "*: line *: *: unbound variable"},
    {RANK_MESSAGE, CAUSE_NONE, FATAL, "*: line *: syntax error*"},
    {RANK_MESSAGE, CAUSE_NONE, FATAL, "*: line *: unexpected EOF *"},
    {RANK_COMPLAINT, CAUSE_NONE, SUSPECT, "Usage: *<*"},
    {RANK_COMPLAINT, CAUSE_NONE, SUSPECT, "Usage: *[*"},
    {RANK_COMPLAINT, CAUSE_NONE, MENTION, "* at * line *."},
    {RANK_COMPLAINT, CAUSE_NONE, MENTION, "\"*\"* line *: *"},
};

/* Unlike fnmatch it never goes back, and so is quick on any line. That loses no match: where the
 * text between two stars occurs twice, the first place leaves the most for the rest. */
static bool matches(const char *pattern, const char *line, size_t length)
{
    const char *end = line + length;
    size_t part = strcspn(pattern, "*");
    if (strncmp(pattern, line, part) != 0)
        return false;
    line += part;
    pattern += part;
    while (*pattern++ == '*') {
        part = strcspn(pattern, "*");
        if (!pattern[part])
            return part <= (size_t)(end - line) && memcmp(end - part, pattern, part) == 0;
        const char *found = memmem(line, (size_t)(end - line), pattern, part);
        if (!found)
            return false;
        line = found + part;
        pattern += part;
    }
    return line == end;
}

struct line_match signature_match(const char *line)
{
    struct line_match match = {RANK_NONE, CAUSE_NONE, MENTION};
    size_t length = strlen(line);
    for (const struct signature *row = signatures; row < signatures + COUNT_OF(signatures); row++) {
        if (!matches(row->pattern, line, length))
            continue;
        if (match.rank == RANK_NONE)
            match = (struct line_match){row->rank, row->cause, MENTION};
        if (row->certainty > match.certainty)
            match.certainty = row->certainty;
    }
    return match;
}
