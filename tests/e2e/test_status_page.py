"""The status page, as headless Chromium shows it."""

import html
import json
import os
import re
import subprocess

import pytest

from orchestrator.cli.views.status.page import page
from orchestrator.model.errors import Problem
from tests.binaries import installed
from tests.unit.test_status_view import mixed_fleet

MARKUP = "<img src=x><b>bold</b> & {{ 7 * 7 }}"
# The page allows no script, so one in a surrounding frame looks at it.
INSPECTOR = """<iframe style="width: 360px" srcdoc="%s" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const style = element => this.contentWindow.getComputedStyle(element);
  document.body.textContent = JSON.stringify({
    rows: all('#tenants tbody tr').map(row => [...row.cells].slice(1, 3).map(cell => cell.innerText)),
    drives: all('.hosts .drive').filter(drive => drive.offsetWidth).map(drive => drive.title),
    problems: all('#problems li').map(item => item.innerText),
    references: all('[src], [href], script').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    background: style(all('.panel')[0]).backgroundColor,
    colours: [...new Set(all('body *').map(element => style(element).color))],
  })"></iframe>"""


def chromium(folder, file, scheme, *arguments):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync" + (" no-sandbox" if os.geteuid() == 0 else "")
    command = [
        installed("chromium", "chromium"),
        *(f"--{flag}" for flag in flags.split()),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder / 'profile'}",
        f"--blink-settings=preferredColorScheme={int(scheme == 'light')}",
        *arguments,
        file if isinstance(file, str) else file.as_uri(),
    ]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_shows_the_fleet_legibly_on_a_phone(tmp_path, scheme):
    fleet = mixed_fleet()
    fleet.errors.append(Problem(MARKUP, MARKUP, MARKUP, "unhealthy"))
    file = tmp_path / "inspector.html"
    file.write_text(INSPECTOR % html.escape(page(fleet).decode()))
    dom = chromium(tmp_path, file, scheme, "--dump-dom")
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))

    assert seen["rows"][:2] == [["healthy", "1/1"], ["degraded", "12/16"]]
    assert [seen["drives"].count(state) for state in ("ok", "offline", "healing")] == [16, 4, 1]
    assert seen["problems"][1].count(MARKUP) == 3
    assert (seen["references"], seen["overflow"]) == (0, 0)
    background = luminance(seen["background"])
    assert (background > 0.5) == (scheme == "light")
    for colour in seen["colours"]:
        darker, lighter = sorted((background, luminance(colour)))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, colour
