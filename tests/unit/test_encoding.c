/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two forms of the encoding, and the histories that are kept in one of them. */
#include <errno.h>
#include <stdlib.h>

#include "shared/core/encoding/keyed.h"
#include "shared/user/history/history.h"
#include "tests/unit/support.h"

struct note {
    maybe_int count;
    int64_t offset;
    unsigned colour;
    bool flag;
    char name[4];
    const char *text;
};

static const struct member note_members[] = {
    MEMBER(struct note, count), MEMBER(struct note, offset), MEMBER_UP_TO(struct note, colour, 2),
    MEMBER(struct note, flag),  MEMBER(struct note, name),   MEMBER(struct note, text),
};

TEST(a_message_comes_back_and_a_cut_one_is_refused)
{
    struct note sent = {known_int(0), -5, 2, true, "abc", "a=b\n"}, got = {0};
    struct encoder encoder = {0};
    keyed_write_message(&encoder, MEMBERS(note_members), &sent);
    for (size_t length = 0; length < encoder.out.length; length++)
        assert_false(keyed_read_message(encoder.out.bytes, length, MEMBERS(note_members), &got));
    assert_true(
        keyed_read_message(encoder.out.bytes, encoder.out.length, MEMBERS(note_members), &got));
    assert_known(got.count, 0);
    assert_true(got.offset == -5 && got.colour == 2 && got.flag);
    assert_string_equal(got.name, sent.name);
    assert_string_equal(got.text, sent.text);
    free(encoder.out.bytes);
}

TEST(a_keyed_value_that_is_unknown_or_does_not_fit_is_skipped)
{
    static const char bytes[] = "message\0later=1\0colour=3\0flag=2\0name=abcd\0offset=7\0end";
    struct note got = {0};
    assert_true(keyed_read_message(bytes, sizeof bytes, MEMBERS(note_members), &got));
    assert_true(got.offset == 7 && !got.colour && !got.flag && !*got.name);
}

static bool survives_compactly(struct note note)
{
    struct encoder encoder = {0};
    struct decoder decoder;
    compact_write(&encoder, MEMBERS(note_members), &note);
    compact_seal(&encoder, 0, 1);
    assert_false(compact_open(&decoder, encoder.out.bytes, encoder.out.length, 2, NULL));
    assert_true(compact_open(&decoder, encoder.out.bytes, encoder.out.length, 1, NULL));
    bool read = compact_read(&decoder, MEMBERS(note_members), &(struct note){0});
    free(encoder.out.bytes);
    return read;
}

TEST(a_compact_number_is_held_to_its_limit)
{
    assert_true(survives_compactly((struct note){known_int(UNITS_MAX), .colour = 2}));
    assert_false(survives_compactly((struct note){.count = known_int(UNITS_MAX + 1)}));
    assert_false(survives_compactly((struct note){.offset = -1}));
    assert_false(survives_compactly((struct note){.colour = 3}));
}

TEST(a_layout_changes_with_any_row)
{
    const struct member one[] = {MEMBER(struct note, offset)};
    const struct member limited[] = {MEMBER_UP_TO(struct note, offset, 9)};
    const struct member other[] = {MEMBER(struct note, colour)};
    assert_true(compact_layout(MEMBERS(one)) != compact_layout(MEMBERS(limited)));
    assert_true(compact_layout(MEMBERS(one)) != compact_layout(MEMBERS(other)));
    assert_true(compact_layout(MEMBERS(one)) != compact_layout(MEMBERS(note_members)));
}

TEST(a_history_that_is_cut_or_changed_is_never_read_as_another)
{
    struct history_entry entries[3];
    for (int64_t i = 0; i < 3; i++)
        entries[i] = (struct history_entry){
            .sample = {.job_id = known_int(i), .start_at = known_int(9), .thrashed = true},
            .end_at = known_int(10)};
    struct encoder encoder = {0};
    struct work_history read = {0};
    history_encode(&encoder, &(struct work_history){.entries = entries, .count = 3});
    char *bytes = encoder.out.bytes;
    for (size_t i = 0; i < encoder.out.length; i++) {
        assert_false(history_decode(&read, bytes, i));
        bytes[i] ^= 1;
        assert_false(history_decode(&read, bytes, encoder.out.length));
        assert_int_equal(errno, EBADMSG);
        bytes[i] ^= 1;
    }
    assert_true(history_decode(&read, bytes, encoder.out.length));
    assert_int_equal(read.count, 3);
    assert_known(read.entries[2].sample.job_id, 2);
    assert_true(read.entries[2].sample.thrashed);
    history_free(&read);
    free(bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_message_comes_back_and_a_cut_one_is_refused),
        CASE(a_keyed_value_that_is_unknown_or_does_not_fit_is_skipped),
        CASE(a_compact_number_is_held_to_its_limit),
        CASE(a_layout_changes_with_any_row),
        CASE(a_history_that_is_cut_or_changed_is_never_read_as_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
