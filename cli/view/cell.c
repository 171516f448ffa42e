/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/cell.h"

#include <inttypes.h>

#include "cli/env/terminal.h"
#include "shared/core/util/base.h"

static struct cell scaled(maybe_int number, double divisor)
{
    return (struct cell){.real = {(double)number.value / divisor, number.known}};
}

struct cell cell_of_number(maybe_int number, enum unit unit)
{
    if (unit == UNIT_MICROSECONDS)
        return scaled(number, 1e6);
    if (unit == UNIT_PERMILLE || unit == UNIT_MILLIJOULES)
        return scaled(number, 1e3);
    return (struct cell){.whole = number};
}

struct cell cell_of_key(const struct key *key, const void *owner)
{
    if (key->type == KEY_NUMBER)
        return cell_of_number(key_number(key, owner), key->unit);
    return (struct cell){.text = key_text(key, owner, NULL)};
}

bool cell_type_is_numeric(enum cell_type type)
{
    return type != CELL_TEXT && type != CELL_STATE && type != CELL_ID;
}

const char *cell_text(const struct cell *cell)
{
    if (cell->text)
        return cell->text;
    return *cell->own_text.text ? cell->own_text.text : NULL;
}

bool cell_is_known(const struct cell *cell)
{
    return cell->whole.known || cell->real.known || cell_text(cell);
}

int cell_compare(const struct cell *a, const struct cell *b)
{
    if (!cell_is_known(a) || !cell_is_known(b))
        return cell_is_known(a) - cell_is_known(b);
    if (a->real.known)
        return (a->real.value > b->real.value) - (a->real.value < b->real.value);
    if (a->whole.known)
        return compare_numbers(a->whole.value, b->whole.value);
    return strverscmp(cell_text(a), cell_text(b));
}

static struct short_text number_for_people(const struct cell *cell, enum cell_type type)
{
    struct short_text digits;
    switch (type) {
    case CELL_NUMBER:
        snprintf(digits.text, sizeof digits.text, "%" PRId64, cell->whole.value);
        return digits;
    case CELL_SECONDS:
        return human_duration(cell->whole.value);
    case CELL_BYTES:
        return human_size(cell->whole.value);
    case CELL_MOMENT:
        return human_moment(cell->whole.value);
    case CELL_RATIO:
        return human_percent(cell->real.value);
    case CELL_HOURS:
        return human_amount(cell->real.value);
    case CELL_MONEY:
        return human_money(cell->real.value);
    case CELL_CPU_SECONDS:
        return human_cpu_time((int64_t)(cell->real.value * 1e6 + 0.5));
    case CELL_JOULES:
        return human_energy((int64_t)(cell->real.value * 1e3 + 0.5));
    case CELL_FLAG:
        if (cell->whole.value)
            return (struct short_text){"yes"};
        return (struct short_text){"no"};
    default:
        return human_count(cell->whole.value);
    }
}

struct inert_text cell_for_people(const struct cell *cell, enum cell_type type, size_t columns)
{
    const char *text = cell_text(cell);
    if (text)
        return human_text(text, terminal_charset_for(text), columns);
    if (!cell_is_known(cell))
        return human_text("-", CHARSET_ASCII, columns);
    return human_text(number_for_people(cell, type).text, CHARSET_ASCII, columns);
}
