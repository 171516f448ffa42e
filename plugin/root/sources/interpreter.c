/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/interpreter.h"

#include "shared/core/util/base.h"

/* Lists have a space before and after each word. */
struct interpreter {
    const char *names;
    const char *extensions;
    const char *plain_letters;  /* of short options that take no value */
    const char *inline_letters; /* of those after which there is no script */
    const char *plain_options;  /* longer ones that take no value */
    const char *value_options;  /* the next word is their value */
    const char *script_options; /* the next word, or what follows "=", is the script */
};

static const struct interpreter interpreters[] = {
    {" python pypy ", " .py ", "bBdEiIOPqsSuvx", "c", "", " -W -X ", " -m "},
    {" bash sh dash zsh ksh csh tcsh ", " .sh .bash .run ", "efluvx", "cs",
     " --login --noprofile --norc --posix ", " -o -O ", ""},
    {" perl ", " .pl ", "tTwW", "eE", "", " -I ", ""},
    {" ruby ", " .rb ", "w", "e", "", " -I -r ", ""},
    {" R ", " .R .r ", "q", "e", "", "", " -f --file "},
    {" julia ", " .jl ", "q", "eE", "", " -t -p --threads --procs ", ""},
    {" node nodejs ", " .js .mjs ", "", "ep", "", " -r --require ", ""},
    {" java ", " .jar .java ", "", "", " -server -ea -verbose ",
     " -cp -classpath --class-path -p --module-path --add-opens --add-exports --add-modules ",
     " -jar "},
    {" lua luajit ", " .lua ", "", "e", "", " -l ", ""},
    {" octave octave-cli ", " .m ", "q", "", "", "", ""},
};

/* What follows these belongs to the script, or is code. */
static const char ending_options[] = " - --args --eval --print ";

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; (at = strchr(at, ' ')) && at[1]; at++)
        if (strcspn(at + 1, " ") == length && strncmp(at + 1, word, length) == 0)
            return true;
    return false;
}

static bool has_word(const char *list, const char *word)
{
    return is_listed(list, word, strlen(word));
}

const struct interpreter *interpreter_named(const char *name)
{
    size_t length = strcspn(name, "0123456789");
    if (name[length + strspn(name + length, "0123456789.")] != '\0')
        return NULL;
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (is_listed(interpreters[i].names, name, length))
            return &interpreters[i];
    return NULL;
}

enum option_kind {
    OPTION_PLAIN,
    OPTION_WITH_VALUE,
    OPTION_BEFORE_SCRIPT,
    OPTION_WITHOUT_SCRIPT,
    OPTION_UNKNOWN,
};

static enum option_kind kind_of(const struct interpreter *interpreter, const char *option)
{
    const char *letters = option + 1;
    if (is_listed(ending_options, option, strcspn(option, "=")))
        return OPTION_WITHOUT_SCRIPT;
    if (is_listed(interpreter->script_options, option, strcspn(option, "=")))
        return OPTION_BEFORE_SCRIPT;
    if (has_word(interpreter->value_options, option))
        return OPTION_WITH_VALUE;
    if (*letters != '-' && strpbrk(letters, interpreter->inline_letters))
        return OPTION_WITHOUT_SCRIPT;
    /* Java's -D and -X options, like any with "=", carry their value in the same word. */
    bool holds_its_value = strchr(option, '=') || (strchr("DX", *letters) && letters[1]);
    bool has_only_plain_letters = !letters[strspn(letters, interpreter->plain_letters)];
    if (holds_its_value || has_only_plain_letters || has_word(interpreter->plain_options, option))
        return OPTION_PLAIN;
    return OPTION_UNKNOWN;
}

/* A name with a space or "=" is more likely code, or a title that the program gave itself. */
static const char *as_script(const char *path)
{
    const char *name = basename(path);
    return *name && !strpbrk(name, " \t\n=") ? name : NULL;
}

static bool has_extension(const struct interpreter *interpreter, const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && has_word(interpreter->extensions, dot);
}

/* The word after an unknown option may be its value, and so counts only if its extension fits. */
const char *interpreter_script(const struct interpreter *interpreter, const char *arguments,
                               const char *end)
{
    enum option_kind previous = OPTION_PLAIN;
    for (const char *word = arguments; word < end; word += strlen(word) + 1) {
        if (previous == OPTION_WITH_VALUE) {
            previous = OPTION_PLAIN;
        } else if (previous == OPTION_UNKNOWN && *word != '-') {
            return has_extension(interpreter, word) ? as_script(word) : NULL;
        } else if (*word != '-') {
            return as_script(word);
        } else {
            previous = kind_of(interpreter, word);
            if (previous == OPTION_WITHOUT_SCRIPT)
                return NULL;
            if (previous == OPTION_BEFORE_SCRIPT && strchr(word, '='))
                return as_script(strchr(word, '=') + 1);
        }
    }
    return NULL;
}

struct toolkit {
    const char *name;
    const char *subcommands; /* with a space before and after each */
};

static const struct toolkit toolkits[] = {
    {"bcftools", " annotate call concat consensus convert csq filter index isec merge mpileup norm "
                 "query sort stats view "},
    {"bedtools", " bamtobed bamtofastq closest coverage genomecov getfasta intersect map merge "
                 "multicov sort subtract window "},
    {"bwa", " aln bwasw index mem sampe samse "},
    {"diamond", " blastp blastx cluster linclust makedb view "},
    {"dorado", " aligner basecaller correct demux duplex polish "},
    {"foldseek", " cluster createdb easy-cluster easy-search search "},
    {"gmx",
     " anaeig cluster covar editconf energy genion grompp gyrate hbond mdrun msd pdb2gmx rdf "
     "rms rmsf sasa solvate trjcat trjconv wham "},
    {"jellyfish", " count dump histo merge "},
    {"kallisto", " bus index quant "},
    {"mash", " dist screen sketch "},
    {"mmseqs", " align cluster createdb createindex easy-cluster easy-linclust easy-search "
               "linclust prefilter search taxonomy "},
    {"rclone", " check copy move sync "},
    {"salmon", " alevin index quant "},
    {"sambamba", " depth index markdup merge sort view "},
    {"samtools",
     " addreplacerg calmd cat collate consensus coverage depth faidx fasta fastq fixmate "
     "flagstat idxstats index markdup merge mpileup sort split stats view "},
    {"seqkit", " fq2fa fx2tab grep rmdup sample seq sort split split2 stats subseq "},
    {"seqtk", " comp sample seq subseq trimfq "},
    {"vg", " autoindex call construct giraffe index map pack "},
};

const struct toolkit *toolkit_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(toolkits); i++) {
        const char *variant = after_prefix(name, toolkits[i].name);
        if (variant && (!*variant || strchr("_-.", *variant)))
            return &toolkits[i];
    }
    return NULL;
}

const char *toolkit_subcommand(const struct toolkit *toolkit, const char *arguments,
                               const char *end)
{
    const char *word = arguments;
    while (word < end && *word == '-')
        word += strlen(word) + 1;
    return word < end && has_word(toolkit->subcommands, word) ? word : NULL;
}
