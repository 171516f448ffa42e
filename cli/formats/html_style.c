/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one style sheet of all pages. A class that names a colour sets --c for whatever it is on. */
#include "cli/formats/html_page.h"

static const char colours[] =
    ":root{--ink:#1b1f24;--soft:#59636e;--ground:#f5f6f8;--paper:#fff;--well:#eef0f3;"
    "--line:#dfe3e8;--good:#1a7f37;--neutral:#8a6100;--bad:#c62828;--fill:#2f6fba;"
    "--lost:#f0a73a;--unseen:#c5cbd3;--plain:#8da2bb;--pale:#7ba7dc;--mpi:#9a4fb5;"
    "--w2:#c6d8ef;--w3:#f6d08f}\n"
    "@media screen and (prefers-color-scheme:dark){:root{color-scheme:dark;--ink:#e6e9ed;"
    "--soft:#9ba5b0;--ground:#0d0f12;--paper:#171b20;--well:#22272e;--line:#2b323a;"
    "--good:#56d072;--neutral:#e3b341;--bad:#ff7b72;--fill:#4f93e3;--lost:#dd9a35;"
    "--unseen:#4a525c;--plain:#596e87;--pale:#3b6aa3;--mpi:#b06fcb;--w2:#33485f;--w3:#8a6a35}}\n"
    ".good{color:var(--good)}.neutral{color:var(--neutral)}.bad,.drop{color:var(--bad)}\n"
    ".used,.w0,.own{--c:var(--fill)}.lost,.w4{--c:var(--lost)}.unseen,.unknown{--c:var(--unseen)}"
    ".plain{--c:var(--plain)}.failed,.w5{--c:var(--bad)}.w1{--c:var(--pale)}.w2{--c:var(--w2)}"
    ".w3{--c:var(--w3)}\n"
    ".interpreter{--c:#e3c03b}.math{--c:#4cc2c4}.mpi{--c:var(--mpi)}.threads{--c:#ee9bc6}"
    ".gpu{--c:#4a9a45}.compression{--c:#96694a}.kernel{--c:#e8663c}\n";

static const char layout[] =
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--ground);"
    "max-width:72rem;margin:2rem auto;padding:0 1rem;overflow-wrap:break-word}\n"
    "h1{font-size:2rem;line-height:1.2;letter-spacing:-.02em;margin:.2rem 0 .6rem;"
    "overflow-wrap:anywhere}h2{font-size:1.25rem;margin:2.2rem 0 "
    ".6rem}h2+.about{margin-top:-.3rem}\n"
    "section+section h1{border-top:1px solid var(--line);margin-top:3rem;padding-top:2rem}\n"
    ".subject{text-transform:capitalize}b{font-weight:600}small{display:block}\n"
    ".about,footer,small,.nil,th,figcaption span,.tell span{color:var(--soft)}"
    ".about{margin:.3rem 0 .8rem}\n"
    ".lead{font-size:1.15rem;margin:0 0 1rem;max-width:58rem}\n"
    "footer{margin:2.4rem 0;font-size:.85rem;max-width:52rem}\n"
    "nav{display:flex;flex-wrap:wrap;gap:.2rem 1.2rem;margin-top:1rem}\n"
    "nav a{color:var(--fill);text-decoration:none}nav a:hover{text-decoration:underline}\n"
    ".card,figure,pre,blockquote,ul{background:var(--paper);border:1px solid var(--line);"
    "border-radius:10px;padding:.8rem 1rem;margin:0 0 .8rem}\n"
    "ul{padding-left:2rem}ul:empty{display:none}li+li{margin-top:.35rem}\n"
    "pre,blockquote{font:.85rem/1.5 ui-monospace,monospace}pre{overflow-x:auto}"
    "blockquote{border-left:4px solid var(--bad);white-space:pre-line}\n"
    "code{font:.8rem ui-monospace,monospace;background:var(--well);border-radius:4px;"
    "padding:.1rem .35rem;white-space:nowrap}\n"
    ".tiles{display:flex;flex-wrap:wrap;gap:0 .8rem}.tiles>*{flex:1 1 auto;min-width:6rem}"
    ".tiles.even>*{flex-basis:7rem}\n"
    ".tiles b{display:block;font-size:1.45rem;white-space:nowrap;letter-spacing:-.02em}\n"
    ".split{display:flex;height:.75rem;border-radius:3px;overflow:hidden;background:var(--well)}"
    ".tiles .split{margin:.35rem 0;height:.4rem}figure>.split{height:1.5rem;margin-bottom:.5rem}\n"
    ".key{display:inline-block;width:.65rem;height:.65rem;border-radius:2px;margin-right:.3rem}"
    ".key,.split i{background:var(--c)}\n"
    ".legend,figcaption span{font-size:.85rem}.legend span{margin-right:1rem;white-space:nowrap}"
    "figure>.legend{margin:0}\n";

static const char charts[] =
    ".plots{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(24rem,100%),1fr));"
    "gap:0 "
    ".8rem}.plots>*{min-width:0}.plots>:empty{display:none}.plots.small{grid-template-columns:"
    "repeat(auto-fill,minmax(min(20rem,100%),1fr))}\n"
    "figcaption{display:flex;flex-wrap:wrap;gap:0 .9rem;align-items:baseline;margin-bottom:.4rem}"
    "figcaption b{margin-right:auto}\n"
    "svg{width:100%;display:block}svg text{fill:var(--soft);font-size:11px}"
    ".small svg text{font-size:13px}\n"
    "svg rect,svg path{fill:var(--c)}.well{--c:var(--well)}svg g:has(>title):hover{opacity:.7}"
    "svg .grid{stroke:var(--line)}svg .tick{stroke:var(--soft)}\n"
    "svg line{stroke:var(--bad);stroke-width:1.5;stroke-dasharray:5 4}\n"
    ".heat{overflow-x:auto}.heat svg{min-width:36rem;max-width:58rem}"
    ".heat path,.stack path{shape-rendering:crispEdges}\n";

static const char tables[] =
    ".card.table{padding:0;max-height:46rem;overflow:auto}main>.card.table{max-height:none}\n"
    "table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}\n"
    "td,th{padding:.45rem .6rem;text-align:left;vertical-align:top}"
    "td:first-child,th:first-child{padding-left:1rem}"
    "td:last-child,th:last-child{padding-right:1rem}td{border-top:1px solid var(--line)}\n"
    "th{font-weight:500}thead th{font-size:.8rem;line-height:1.25;vertical-align:bottom;"
    "position:sticky;top:0;background:var(--paper);box-shadow:0 1px var(--line)}\n"
    "th button{all:unset;cursor:pointer}th button:focus-visible{outline:2px solid var(--fill)}\n"
    "th:hover button,th[aria-sort]{color:var(--ink)}\n"
    "th[aria-sort=ascending] button:after{content:'\\a0\\2191'}"
    "th[aria-sort=descending] button:after{content:'\\a0\\2193'}\n"
    ".n{text-align:right}td.n,.rows td{white-space:nowrap}\n"
    ".facts td,.facts th{border:0;padding:.1rem 1rem .1rem 0!important}.facts th{width:4rem}"
    ".facts td{overflow-wrap:anywhere}\n"
    ".name{font-weight:600;min-width:7rem;overflow-wrap:anywhere}.name small{font-weight:400}"
    ".wide{width:30%;min-width:7rem}.name+.wide{width:10%}\n"
    ".functions{align-self:start;font-size:.88rem}.functions "
    "td{padding-block:.25rem;overflow-wrap:anywhere}"
    ".functions small{display:inline-block}.functions .wide{min-width:8rem}\n"
    ".wide>.split{margin-top:.35rem}.share{display:flex;gap:.5rem;align-items:center}"
    ".share span{width:2.6rem;text-align:right}.share .split{flex:1}\n"
    ".bar{display:inline-block;width:1.8rem;height:.45rem;margin:0 0 .1rem .4rem;"
    "border-radius:3px;overflow:hidden;background:var(--lost)}"
    ".bar i{display:block;height:100%;background:var(--fill)}\n"
    ".tell{font-size:.88rem;min-width:17rem}.tell div{margin-bottom:.2rem}\n";

static const char media[] =
    "@media(max-width:30rem){body{margin:1rem auto}h1{font-size:1.5rem}.lead{font-size:1.05rem}"
    ".plots svg text{font-size:15px}}\n"
    "@media print{body{max-width:none;margin:0;padding:0;background:none;zoom:.62;"
    "print-color-adjust:exact;-webkit-print-color-adjust:exact}nav{display:none}"
    ".card.table{max-height:none;overflow:visible}thead th{position:static}"
    "tr,figure{break-inside:avoid}h2,h2+.about{break-after:avoid}}\n";

void html_print_style_sheet(void)
{
    printf("<style>\n%s%s%s%s%s</style>\n", colours, layout, charts, tables, media);
}
