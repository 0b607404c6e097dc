"""Reads the page as a person sees it."""

TITLES = "#board tbody .title a"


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
