"""What a user sees of a page's figures."""

from xml.etree import ElementTree


def as_seen(texts):
    return [text.replace("\N{WORD JOINER}", "") for text in texts]


def saved_svg(page, figure):
    with page.expect_download() as download:
        page.click(f"[data-save={figure}]")
    root = ElementTree.parse(download.value.path()).getroot()
    texts = ["".join(text.itertext()) for text in root.iter("{http://www.w3.org/2000/svg}text")]
    return download.value.suggested_filename, as_seen(texts)
