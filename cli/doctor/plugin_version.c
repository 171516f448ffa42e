#include "cli/doctor/plugin_version.h"

#include <link.h>
#include <string.h>
#include <unistd.h>

static bool read_at(int fd, void *to, size_t size, size_t offset)
{
    return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int fd, ElfW(Shdr) * section, const ElfW(Ehdr) * header, size_t index)
{
    return index < header->e_shnum &&
           read_at(fd, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

/* The plugin cannot be loaded outside Slurm, so its symbols are looked up by hand. */
maybe_int plugin_version_read(int fd)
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
