/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/formats/html_page.h"

#include <string.h>

#include "shared/user/text/human.h"

void html_escape_to(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

void html_escape(const char *text)
{
    html_escape_to(stdout, text);
}

void html_element(const char *tag, const char *text)
{
    printf("<%s>", tag);
    html_escape(text);
    printf("</%s>\n", tag);
}

void html_begin(const char *title, const struct html_script *script)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'",
          stdout);
    if (script)
        printf("; script-src 'sha256-%s'", script->sha256);
    puts("\">");
    html_element("title", title);
    html_print_style_sheet();
    puts("<main>");
}

void html_end(const struct html_script *script)
{
    puts("</main>");
    if (script)
        printf("<script>%s</script>\n", script->text);
    puts("</html>");
}

void html_title(const char *what, const char *name, const char *state, enum tone tone)
{
    static const char *const classes[] = {
        [TONE_GOOD] = "good", [TONE_NEUTRAL] = "neutral", [TONE_BAD] = "bad"};
    fputs("<h1>", stdout);
    html_escape(what);
    if (name) {
        fputs(" (", stdout);
        html_escape(name);
        fputs(")", stdout);
    }
    printf(": <span class=\"%s\">", classes[tone]);
    html_escape(state);
    puts("</span></h1>");
}

void html_bar(double ratio)
{
    printf("<span class=\"bar\"><i style=\"width:%.1f%%%s\"></i></span>",
           100 * (ratio < 1 ? ratio : 1), ratio > 0 ? ";min-width:2px" : "");
}

void html_print_slice(const char *class, double share)
{
    if (share > 0)
        printf("<i class=\"%s\" style=\"width:%.1f%%\"></i>", class, 100 * (share < 1 ? share : 1));
}

void html_begin_cell(const char *class, double value)
{
    printf("<td class=\"%s\" data-v=\"%.9g\">", class, value);
}

void html_print_share(const char *class, double part, double whole)
{
    double share = whole > 0 ? part / whole : 0;
    html_begin_cell("wide", share);
    fputs("<div class=\"share\"><span>", stdout);
    html_escape(human_percent(share).text);
    fputs("</span><div class=\"split\">", stdout);
    html_print_slice(class, share);
    fputs("</div></div></td>", stdout);
}

void html_print_tile(const struct html_tile *tile)
{
    printf("<div class=\"card\"><small>%s</small>", tile->title);
    html_element("b", tile->figure);
    if (tile->share.known) {
        fputs("<div class=\"split\">", stdout);
        html_print_slice(tile->share_class ? tile->share_class : "used", tile->share.value);
        html_print_slice(tile->rest_class ? tile->rest_class : "lost", 1 - tile->share.value);
        fputs("</div>", stdout);
    }
    html_element("small", tile->note.text);
    puts("</div>");
}

void html_print_paragraph(const char *class, const char *text)
{
    printf("<p class=\"%s\">", class);
    html_escape(text);
    puts("</p>");
}

void html_preformatted(struct text_stream *stream)
{
    text_stream_close(stream);
    if (stream->length)
        html_element("pre", stream->text + (*stream->text == '\n'));
    text_stream_free(stream);
}
