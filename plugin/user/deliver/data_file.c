/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/user/deliver/data_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/util/base.h"

#define SAMPLE_BYTES 4096
#define SPACE " \t\r\n"
#define DIGITS "0123456789"
/* Fewer lines than this can agree by chance. */
#define MIN_TABLE_ROWS 3
#define MIN_WORDLESS_BYTES 256
#define MIN_WORD_LETTERS 3
#define LINES_FOR_A_WORD 10

static const char *const signatures[] = {
    "<?xml", "%PDF-",          "##fileformat=", "##gff-version", "@HD\t",
    "@SQ\t", "%%MatrixMarket", "\x1f\x8b",      "BZh9",          "\x28\xb5\x2f\xfd",
};

/* As a whole number, which zeros may pad. A task's index may happen to be the same number. */
static bool holds_id(const char *name, int64_t id, maybe_int array_task_id)
{
    int times = int_or(array_task_id, -1) == id ? -1 : 0;
    for (const char *at = strpbrk(name, DIGITS); at; at = strpbrk(at + strspn(at, DIGITS), DIGITS))
        times += strtoll(at, NULL, 10) == id;
    return times > 0;
}

/* "123", or an array task's "123_4". */
static bool is_id(const char *text)
{
    return isdigit((unsigned char)*text) && !text[strspn(text, DIGITS "_-")];
}

bool is_named_as_log(const char *path, int64_t job_id, maybe_int array_job_id,
                     maybe_int array_task_id)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    if (text_is(dot, ".log") || text_is(dot, ".err"))
        return true;
    if (!holds_id(name, job_id, array_task_id) &&
        !holds_id(name, int_or(array_job_id, job_id), array_task_id))
        return false;
    bool has_no_extension = !dot || (dot == strchr(name, '.') && is_id(dot + 1));
    return has_no_extension || text_is(dot, ".out") || (dot[1] == 'o' && is_id(dot + 2));
}

static bool has_signature(const char *head)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (after_prefix(head, signatures[i]))
            return true;
    return false;
}

static char last_visible(int fd)
{
    char tail[64];
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t length = pread(fd, tail, sizeof tail, max(0, size - (off_t)sizeof tail));
    while (length > 0 && isspace((unsigned char)tail[length - 1]))
        length--;
    return length > 0 ? tail[length - 1] : '\0';
}

/* Logs have brackets too, as in "[INFO] ..." and "[2025-06-01 12:00] ...". */
static bool is_json(const char *head, char last)
{
    const char *first = head + strspn(head, SPACE);
    if (*first != '{' && *first != '[')
        return false;
    const char *second = first + 1 + strspn(first + 1, SPACE);
    if (*first == '{')
        return last == '}' && (*second == '"' || *second == '}');
    const char *after_number = second + strspn(second, DIGITS ".eE+-");
    after_number += strspn(after_number, SPACE);
    bool starts_with_value = strspn(second, "{[\"") > 0 || strspn(after_number, ",]") > 0;
    return (last == ']' || last == '}') && starts_with_value;
}

static bool is_fasta(const char *head)
{
    const char *newline = strchr(head, '\n');
    if (head[0] != '>' || !isalnum((unsigned char)head[1]) || !newline)
        return false;
    size_t letters = 0;
    while (isalpha((unsigned char)newline[1 + letters]))
        letters++;
    return letters > 0 && letters == strcspn(newline + 1, "\r\n");
}

/* Outside quotes. A comma before a space is taken for prose, and one in "12:00:01,123" for a time.
 */
static size_t count_separators(const char *line, const char *end, char separator)
{
    size_t count = 0;
    bool quoted = false;
    for (const char *at = line; at < end; at++) {
        quoted ^= *at == '"';
        bool is_in_time = at - line >= 3 && at[-3] == ':' && end - at > 4 && at[4] == ' ';
        count += *at == separator && !quoted && at[1] != ' ' && at > line && !is_in_time;
    }
    return count;
}

static bool is_table(const char *head, char separator)
{
    size_t rows = 0, wanted = 0;
    for (const char *line = head, *end; (end = strchr(line, '\n')); line = end + 1) {
        size_t count = count_separators(line, end, separator);
        if (count == 0 || (rows > 0 && count != wanted))
            return false;
        wanted = count;
        rows++;
    }
    return rows >= MIN_TABLE_ROWS;
}

/* One column of whole numbers is more likely a count of progress. */
static bool is_columns_of_numbers(const char *head)
{
    size_t rows = 0;
    for (const char *line = head, *end; (end = strchr(line, '\n')); line = end + 1, rows++) {
        const char *first = line + strspn(line, " ");
        if (first + strspn(first, DIGITS ".eE+- \r") != end ||
            first + strcspn(first, " .\n") == end)
            return false;
    }
    return rows >= MIN_TABLE_ROWS;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool is_fastq(const char *head)
{
    return *head == '@' && *next_line(next_line(head)) == '+';
}

/* Comments may come before a table, and a line of names before its numbers. */
static bool has_table(const char *head)
{
    while (*head == '#')
        head = next_line(head);
    return is_table(head, ',') || is_table(head, '\t') || is_columns_of_numbers(head) ||
           is_columns_of_numbers(next_line(head));
}

/* A word as people write it, and not as in "chr1", "ACGT" or "name:". */
static bool has_word(const char *line, const char *end)
{
    for (const char *at = line; at < end; at += strspn(at, SPACE)) {
        size_t length = strcspn(at, SPACE), letters = isupper((unsigned char)*at) != 0;
        letters += strspn(at + letters, "abcdefghijklmnopqrstuvwxyz");
        if (letters >= MIN_WORD_LETTERS && letters + strspn(at + letters, ".!") == length)
            return true;
        at += length;
    }
    return false;
}

/* Formats are too many to list, so text of some length must show that it is meant for people: by
 * words in some of its lines, by colours, or by a line that is drawn again. */
static bool is_wordless(const char *head)
{
    size_t lines = 0, worded = 0;
    for (const char *line = head; *line; line = next_line(line)) {
        const char *end = strchrnul(line, '\n'), *control = line + strcspn(line, "\033\r\n");
        if (control + 1 < end)
            return false;
        if (strchr("#>@\r\n", *line))
            continue;
        lines++;
        worded += has_word(line, end);
    }
    return strlen(head) >= MIN_WORDLESS_BYTES && worded * LINES_FOR_A_WORD < lines;
}

bool data_file_by_content(int fd)
{
    char head[SAMPLE_BYTES + 1];
    ssize_t length = pread(fd, head, SAMPLE_BYTES, 0);
    if (length <= 0)
        return false;
    head[length] = '\0';
    bool is_binary = strlen(head) < (size_t)length;
    return is_binary || has_signature(head) || is_json(head, last_visible(fd)) || is_fasta(head) ||
           is_fastq(head) || has_table(head) || is_wordless(head);
}
