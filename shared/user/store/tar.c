/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/store/tar.h"

#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#include "shared/core/util/base.h"

struct header {
    char name[100];
    char mode[8];
    char uid[8];
    char gid[8];
    char size[12];
    char modified_at[12];
    char checksum[8];
    char type;
    char link[100];
    char magic[6];
    char version[2];
    char user[32];
    char group[32];
    char device[16];
    char folder[155];
    char unused[12];
};
_Static_assert(sizeof(struct header) == TAR_BLOCK, "a header is one block");

#define PLAIN_FILE '0'
#define MEMBER_SIZE(member) sizeof((struct header *)0)->member

size_t tar_extent(const struct tar_file *file)
{
    return TAR_BLOCK + (file->size + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK;
}

bool tar_path_fits(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && (size_t)(slash - path) <= MEMBER_SIZE(folder) &&
           strlen(slash + 1) <= MEMBER_SIZE(name);
}

/* A number that does not fit, such as a uid above 2,097,151, is written in base 256 after a marker,
 * which GNU tar, bsdtar and Python read. */
static void put_number(char field[], size_t size, uint64_t number)
{
    if (number >> (3 * (size - 1))) {
        for (size_t i = size; i-- > 1; number >>= 8)
            field[i] = (char)number;
        field[0] = (char)0x80;
        return;
    }
    for (size_t i = size - 1; i-- > 0; number >>= 3)
        field[i] = (char)('0' + (number & 7));
}

static maybe_int get_octal(const char field[], size_t size)
{
    int64_t number = 0;
    size_t digits = 0;
    for (; digits < size && field[digits] >= '0' && field[digits] <= '7'; digits++)
        number = number * 8 + (field[digits] - '0');
    return digits ? known_int(number) : UNKNOWN_INT;
}

/* Its own field counts as spaces. */
static int64_t checksum_of(struct header header)
{
    memset(header.checksum, ' ', sizeof header.checksum);
    const unsigned char *bytes = (const unsigned char *)&header;
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += bytes[i];
    return sum;
}

void tar_header_write(char block[TAR_BLOCK], const struct tar_file *file)
{
    struct header header = {.type = PLAIN_FILE, .magic = "ustar", .version = {'0', '0'}};
    const char *path = file->path.text, *name = basename(path);
    memcpy(header.folder, path, (size_t)(name - 1 - path));
    memcpy(header.name, name, strlen(name));
    put_number(header.mode, sizeof header.mode, file->mode & 0777);
    put_number(header.uid, sizeof header.uid, geteuid());
    put_number(header.gid, sizeof header.gid, getegid());
    put_number(header.size, sizeof header.size, file->size);
    put_number(header.modified_at, sizeof header.modified_at, (uint64_t)max(file->modified_at, 0));
    put_number(header.checksum, sizeof header.checksum, (uint64_t)checksum_of(header));
    memcpy(block, &header, sizeof header);
}

bool tar_header_parse(struct tar_file *file, const char block[TAR_BLOCK])
{
    struct header header;
    memcpy(&header, block, sizeof header);
    maybe_int size = get_octal(header.size, sizeof header.size);
    if (int_or(get_octal(header.checksum, sizeof header.checksum), -1) != checksum_of(header) ||
        header.type != PLAIN_FILE || !size.known || size.value > (int64_t)STORE_FILE_MAX_BYTES)
        return false;
    char *end =
        mempcpy(file->path.text, header.folder, strnlen(header.folder, sizeof header.folder));
    if (*header.folder)
        *end++ = '/';
    end = mempcpy(end, header.name, strnlen(header.name, sizeof header.name));
    *end = '\0';
    file->size = (size_t)size.value;
    file->modified_at = get_octal(header.modified_at, sizeof header.modified_at).value;
    file->mode = (mode_t)get_octal(header.mode, sizeof header.mode).value;
    return true;
}

bool tar_is_end(const char block[TAR_BLOCK])
{
    static const char zeros[TAR_BLOCK];
    return memcmp(block, zeros, TAR_BLOCK) == 0;
}
