"""Reads the page as a person sees it."""

import csv
import io

TITLES = "#board tbody .title a"
TALLY = ".tools [role=status]"


def listed(page):
    """The numbers of the board's PRs, from the top."""
    links = page.locator(TITLES).evaluate_all("(links) => links.map((link) => link.hash)")
    return [int(link.split("=")[-1]) for link in links]


def downloaded(page):
    """The CSV's text, and its rows."""
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    text = download.value.path().read_bytes().decode()
    return text, list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def axis(page, name):
    return page.locator(".axis", has=page.locator(f"button[data-key='{name}']"))


def brush(page, name, start, end):
    """Drags along an axis, from a little below the label `start` to a little above `end`."""
    low, high = (axis(page, name).get_by_text(t, exact=True).bounding_box() for t in (start, end))
    x = low["x"] + low["width"] / 2
    page.mouse.move(x, low["y"] + low["height"] / 2 + 5)
    page.mouse.down()
    page.mouse.move(x, high["y"] + high["height"] / 2 - 5, steps=3)
    page.mouse.up()


def column(page, name):
    index = page.locator("#board th").all_inner_texts().index(name) + 1
    return [
        cell.split()[0]
        for cell in page.locator(f"#board tbody td:nth-child({index})").all_inner_texts()
    ]


def datasets(page, plot):
    script = """(i) => Chart.getChart(document.querySelectorAll('canvas')[i])
        .data.datasets.map((d) => [d.label, d.data])"""
    return page.evaluate(script, plot)


def cut_off(page):
    """The cells with a digit that a reader would have to scroll sideways to see whole."""
    return page.evaluate("""() => [...document.querySelectorAll('td')].filter((cell) => {
        const text = document.createRange();
        text.selectNodeContents(cell);
        const edge = cell.closest('.scroll').getBoundingClientRect().right;
        return /\\d/.test(cell.innerText) && text.getBoundingClientRect().right > edge;
    }).map((cell) => cell.innerText)""")
