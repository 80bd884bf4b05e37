"""The HTML page, in headless Chromium. A script added to its end acts as a user, and writes down what it sees."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from report_kernels import SPILLING, line_of, with_debug_information

import wavec

PRELUDE = "<script>const errors = []; addEventListener('error', (event) => errors.push(event.message));</script>"
HELPERS = """
const shown = (selector) => [...document.querySelectorAll(`section:not([hidden]) ${selector}`)];
const rows = (pane, kind = "") => shown(`[data-pane=${pane}] .row${kind}`);
const marked = (pane) => rows(pane, ".marked").map((row) => row.lastChild.textContent.trim());
const scroll = (pane, top) => {
  const [scroller] = shown(`[data-pane=${pane}] .scroller`);
  scroller.scrollTop = top;
  scroller.dispatchEvent(new Event("scroll"));
};
const click = (pane, text) => {
  scroll(pane, 0);
  rows(pane).find((row) => row.textContent.includes(text)).click();
};
const seen = {errors};
"""


@pytest.fixture
def browse(tmp_path):
    if not shutil.which("chromium"):
        reason = "chromium, in which the page is tested, is not installed"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)

    def run(page, script):
        result = "document.body.dataset.seen = JSON.stringify(seen);"
        acting = f"<script>{HELPERS} try {{ {script} }} catch (error) {{ errors.push(error.stack); }} {result}</script>"
        path = tmp_path / "page.html"
        path.write_text(page.replace("<head>", f"<head>{PRELUDE}").replace("</body>", f"{acting}</body>"), "utf-8")
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1400,900"]
        command = ["chromium", *flags, *offline, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=180)
        seen = json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', done.stdout)[1]))
        assert seen.pop("errors") == []
        return seen

    return run


def test_panes_charts_and_tables_are_linked_and_text_stays_text(browse, tmp_path):
    name, code = "</script><img src=x>{{ 7*7 }}", "total += v; // </script><img src=x> é"
    (tmp_path / "<img>.c").write_text(f"void sums() {{\n  v = fetch();\n  {code}\n}}\n", "utf-8")
    ir = with_debug_information("<img>.c", name)
    page = wavec.explain(ir, ["gfx1100", "gfx942"], filename=str(tmp_path / "<img>.ll")).html()
    seen = browse(
        page,
        """
        seen.title = shown("h2")[0].textContent;
        click("source", "total +=");
        seen.fromSource = [marked("source"), marked("ir"), marked("asm")];
        click("ir", "%values =");
        seen.fromIr = [marked("source"), marked("asm")];
        shown("tr[data-lines]")[0].click();
        seen.fromTable = marked("source");
        rows("asm").find((row) => row.textContent.includes("global_load")).click();
        seen.fromAssembly = marked("source");
        const [chart] = shown(".pressure");
        chart.dispatchEvent(new MouseEvent("click", {clientX: chart.getBoundingClientRect().left}));
        seen.fromChart = rows("asm", ".marked")[0].dataset.index;
        seen.labels = shown("svg text").map((text) => text.textContent);
        const chooser = document.querySelector("select");
        chooser.selectedIndex = 1;
        chooser.dispatchEvent(new Event("change"));
        seen.other = [shown("h2")[0].textContent, rows("asm").length];
        seen.foreign = document.querySelectorAll("img, [src], [href]").length;
        """,
    )
    assert seen["title"] == f"{name} on gfx1100, wave32" and seen["foreign"] == 0
    source, ir_lines, assembly = seen["fromSource"]
    assert source == [code] and any(line.startswith("%added = ") for line in ir_lines)
    assert assembly and all("add" in line or "mov" in line for line in assembly)
    assert seen["fromIr"][0] == ["v = fetch();"] and seen["fromIr"][1][0].startswith("global_load_b128")
    assert (seen["fromTable"], seen["fromAssembly"], seen["fromChart"]) == ([code], ["v = fetch();"], "0")
    assert {"budget, 16 waves", "up to 12 waves", "spill code", "this kernel: 96, which allows 16"} <= {*seen["labels"]}
    assert seen["other"][0].endswith("on gfx942, wave64") and seen["other"][1] > 0


def test_only_the_lines_in_view_of_a_long_code_object_are_drawn(browse):
    long = r'call void asm sideeffect "' + r"s_nop 0\0A" * 20000 + '", ""()'
    code = wavec.compile(f"define amdgpu_kernel void @k() {{\n{long}\nret void\n}}", "gfx942")
    script = 'scroll("asm", 1e9); seen.rows = rows("asm").map((row) => [row.dataset.index, row.textContent]);'
    rows = browse(wavec.explain(code.hsaco).html(), script)["rows"]
    assert len(rows) < 40 and int(rows[-1][0]) > 20000 and "s_endpgm" in rows[-1][1]


def test_a_notebook_gets_the_page_in_a_frame():
    report = wavec.explain(SPILLING, "gfx1100", advise=False)
    assert (
        html.unescape(re.fullmatch(r'<iframe [^>]* srcdoc="([^"]*)"></iframe>', report._repr_html_())[1])
        == report.html()
    )
    assert f'data-lines="{line_of(SPILLING, "%sums = ")}"' in report.html()
