/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/page.h"

/* A cell sorts by its data-v if it has one, and else by its text. */
static const char script[] =
    "for(const th of document.querySelectorAll('thead th')){"
    "const button=document.createElement('button');"
    "button.append(...th.childNodes);th.append(button);"
    "button.onclick=()=>{"
    "const body=th.closest('table').tBodies[0],rows=[...body.rows],"
    "cell=row=>row.cells[th.cellIndex],numeric='v' in cell(rows[0]).dataset,"
    "was=th.getAttribute('aria-sort'),down=was?was=='ascending':numeric;"
    "for(const other of th.parentNode.cells)other.removeAttribute('aria-sort');"
    "th.setAttribute('aria-sort',down?'descending':'ascending');"
    "rows.sort((a,b)=>(down?-1:1)*(numeric?cell(a).dataset.v-cell(b).dataset.v:"
    "cell(a).textContent.localeCompare(cell(b).textContent,'en',{numeric:true})));"
    "body.append(...rows)}}";

/* tests/cli/report.sh prints the hash that a changed script needs. */
const struct html_script page_script = {
    .text = script,
    .sha256 = "BIX+RdiVW6bknqI8alLiwYCadZ/ee0U6mjdSBGEXXyU=",
};
