"""What a user sees of a page's figures."""

from xml.etree import ElementTree


def as_seen(texts):
    return [text.replace("\N{WORD JOINER}", "") for text in texts]


def saved_drawing(page, figure):
    with page.expect_download() as download:
        page.click(f"[data-save={figure}]")
    return download.value.suggested_filename, ElementTree.parse(download.value.path()).getroot()


def saved_svg(page, figure):
    name, root = saved_drawing(page, figure)
    texts = ["".join(text.itertext()) for text in root.iter("{http://www.w3.org/2000/svg}text")]
    return name, as_seen(texts)


def copied_link(page):
    page.evaluate("navigator.clipboard.writeText = async (text) => (window.copied = text); 0")
    page.click("text=Copy link")
    return page.evaluate("window.copied")


def cut_off(page):
    """The ids of the figures that reach out of their frames, once these have settled."""
    return page.evaluate("""async () => {
      for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
      const right = (part) => part.getBoundingClientRect().right;
      return [...document.querySelectorAll(".js-plotly-plot")]
        .filter((plot) => right(plot.querySelector("svg")) > right(plot.parentElement) + 1)
        .map((plot) => plot.id);
    }""")
