/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/naming/symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#define DEBUG_FOLDER "/usr/lib/debug/.build-id/"
#define MAX_BUILD_ID_BYTES 32
#define MAX_SEGMENTS 16
/* The demangler's stack grows with the symbol. */
#define MAX_MANGLED_BYTES 2048
#define MAX_SEARCHED_BYTES ((size_t)16 * MIB)

struct search {
    struct spots spots;
    GElf_Phdr segments[MAX_SEGMENTS]; /* those with code */
    size_t segment_count;
    const char *symbols[MAX_SPOTS];
    uint64_t sizes[MAX_SPOTS];
};

static void read_segments(struct search *search, Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; search->segment_count < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            search->segments[search->segment_count++] = segment;
}

static bool find_offset(const struct search *search, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < search->segment_count; i++) {
        const GElf_Phdr *segment = &search->segments[i];
        *offset = address - segment->p_vaddr + segment->p_offset;
        if (address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz)
            return true;
    }
    return false;
}

static size_t first_spot_from(struct spots spots, uint64_t offset)
{
    size_t low = 0, high = spots.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uint64_t)spots.items[middle].offset.value < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of a function's aliases, "read" is better known than "__read" or "__libc_read". */
static bool is_plainer(const char *symbol, const char *other)
{
    int order = compare_numbers((int64_t)strspn(symbol, "_"), (int64_t)strspn(other, "_"));
    return order ? order < 0 : strlen(symbol) < strlen(other);
}

/* A spot beyond a function's end is in one whose symbol was stripped, so it gets no name. */
static void offer(struct search *search, Elf *elf, size_t strings, const GElf_Sym *entry)
{
    uint64_t start = 0;
    if (GELF_ST_TYPE(entry->st_info) != STT_FUNC || entry->st_shndx == SHN_UNDEF ||
        !find_offset(search, entry->st_value, &start))
        return;
    for (size_t i = first_spot_from(search->spots, start); i < search->spots.count; i++) {
        maybe_int offset = search->spots.items[i].offset;
        if ((uint64_t)offset.value - start >= entry->st_size)
            return;
        const char *symbol = elf_strptr(elf, strings, entry->st_name);
        if (!offset.known || !symbol || !*symbol)
            continue;
        if (!search->symbols[i] || entry->st_size < search->sizes[i] ||
            (entry->st_size == search->sizes[i] && is_plainer(symbol, search->symbols[i]))) {
            search->symbols[i] = symbol;
            search->sizes[i] = entry->st_size;
        }
    }
}

/* The contents of the next section of this type after `*section`, or NULL. */
static Elf_Data *next_section(Elf *elf, Elf_Scn **section, GElf_Word type, GElf_Shdr *header)
{
    while ((*section = elf_nextscn(elf, *section)))
        if (gelf_getshdr(*section, header) && header->sh_type == type)
            return elf_getdata(*section, NULL);
    return NULL;
}

/* False if there is no such table. */
static bool search_table(struct search *search, Elf *elf, GElf_Word type)
{
    GElf_Shdr header;
    GElf_Sym entry;
    Elf_Data *table = next_section(elf, &(Elf_Scn *){NULL}, type, &header);
    for (int i = 0; table && i < INT32_MAX && gelf_getsym(table, i, &entry); i++)
        offer(search, elf, header.sh_link, &entry);
    return table != NULL;
}

static int open_by_build_id(const unsigned char *id, size_t length)
{
    char path[sizeof DEBUG_FOLDER "/.debug" + (size_t)2 * MAX_BUILD_ID_BYTES];
    char *end = stpcpy(path, DEBUG_FOLDER);
    for (size_t i = 0; i < length; i++)
        end += sprintf(end, i ? "%02x" : "%02x/", id[i]);
    memcpy(end, ".debug", sizeof ".debug");
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Distributions keep the symbols that they strip in a file that is named after the build. */
static int open_debug_file(Elf *elf)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (Elf_Data *notes = NULL; (notes = next_section(elf, &section, SHT_NOTE, &header));) {
        GElf_Nhdr note;
        size_t owner = 0, id = 0;
        if (gelf_getnote(notes, 0, &note, &owner, &id) && note.n_type == NT_GNU_BUILD_ID &&
            note.n_descsz <= MAX_BUILD_ID_BYTES)
            return open_by_build_id((const unsigned char *)notes->d_buf + id, note.n_descsz);
    }
    return -1;
}

/* Text that these libraries have, and that programs which only call them do not. */
static bool has_mark_of_library(Elf *elf)
{
    static const char *const marks[] = {
        "MPIR_CVAR_",           /* MPICH, and those made from it */
        "help-mpi-runtime.txt", /* Open MPI */
        "OPENBLAS_THREAD_TIMEOUT",
        "MKL FATAL ERROR",
        "BLIS_JC_NT",
        "fftw-3.",
        "libgomp: ",
        "KMP_INIT_AT_FORK",
    };
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const Elf_Data *data = NULL;
         (data = next_section(elf, &section, SHT_PROGBITS, &header));) {
        size_t length = data->d_size < MAX_SEARCHED_BYTES ? data->d_size : MAX_SEARCHED_BYTES;
        bool is_constants =
            (header.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) == SHF_ALLOC;
        for (size_t i = 0; is_constants && data->d_buf && i < COUNT_OF(marks); i++)
            if (memmem(data->d_buf, length, marks[i], strlen(marks[i])))
                return true;
    }
    return false;
}

void symbols_find(int fd, struct spots spots, struct symbol_visitor visitor)
{
    elf_version(EV_CURRENT);
    /* The file is mapped, so its size costs none of the process's own memory. */
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL), *debug = NULL;
    if (!elf)
        return;
    struct search search = {.spots = spots};
    read_segments(&search, elf);
    int debug_fd = -1;
    bool is_stripped = false;
    if (!search_table(&search, elf, SHT_SYMTAB)) {
        debug_fd = open_debug_file(elf);
        debug = debug_fd >= 0 ? elf_begin(debug_fd, ELF_C_READ_MMAP, NULL) : NULL;
        is_stripped = !debug || !search_table(&search, debug, SHT_SYMTAB);
        if (is_stripped)
            search_table(&search, elf, SHT_DYNSYM);
    }
    for (size_t i = 0; i < spots.count; i++)
        if (search.symbols[i])
            visitor.visit(visitor.context, i, search.symbols[i]);
    if (is_stripped && visitor.note_hidden_library && has_mark_of_library(elf))
        visitor.note_hidden_library(visitor.context);
    elf_end(debug);
    elf_end(elf);
    if (debug_fd >= 0)
        close(debug_fd);
}

/* The instances of a template count as one function, and so do the lambdas of a function. */
static void drop_arguments(char *name)
{
    char *to = name;
    size_t depth = 0;
    for (const char *from = name; *from; from++) {
        const char *symbols = depth ? NULL : after_prefix(from, "operator");
        const char *rest = after_prefix(from, "(anonymous namespace)::");
        if (symbols) {
            size_t length = (size_t)(symbols - from) + strspn(symbols, "<>=-()[]");
            to = (char *)memmove(to, from, length) + length;
            from += length - 1;
        } else if (rest) {
            from = rest - 1;
        } else if (strchr("<([", *from)) {
            depth++;
        } else if (depth) {
            depth -= strchr(">)]", *from) != NULL;
        } else {
            *to++ = *from;
        }
    }
    while (to > name && to[-1] == ' ')
        to--;
    *to = '\0';
}

/* Compilers mark the pieces and copies of a function, as in "solve.part.0", and an @ starts a
 * version. Other dots are a part of Go's names. */
static void drop_suffix(char *symbol)
{
    static const char *const marks[] = {"@",         ".part.", ".isra.", ".constprop.", ".cold",
                                        ".lto_priv", ".llvm.", "._omp_", ".omp_"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        char *mark = strstr(symbol + 1, marks[i]);
        if (mark)
            *mark = '\0';
    }
}

void symbol_name(char *name, size_t size, const char *symbol)
{
    char bare[MAX_MANGLED_BYTES];
    snprintf(bare, sizeof bare, "%s", symbol);
    drop_suffix(bare);
    char *demangled = after_prefix(bare, "_Z") ? cplus_demangle(bare, DMGL_AUTO) : NULL;
    if (demangled)
        drop_arguments(demangled);
    const char *whole = demangled && *demangled ? demangled : bare;
    /* A function of a Fortran module is "__module_MOD_function". */
    const char *in_module = after_prefix(whole, "__") ? strstr(whole + 2, "_MOD_") : NULL;
    if (in_module)
        snprintf(name, size, "%.*s::%s", (int)(in_module - whole - 2), whole + 2,
                 in_module + strlen("_MOD_"));
    else if (snprintf(name, size, "%s", whole) >= (int)size)
        memcpy(name + size - sizeof "...", "...", sizeof "...");
    free(demangled);
}
