"""Notes by their codes, so that no test depends on a note's wording or place."""


def notes_of(found):
    """Each code's text, from a result, from anything that has notes, or from a list of them."""
    if hasattr(found, "run"):
        pairs = zip(found.run["note_codes"], found.run["notes"], strict=True)
    else:
        pairs = ((note.code, note) for note in getattr(found, "notes", found))
    texts = {}
    for code, text in pairs:
        texts[code] = f"{texts.get(code, '')} {text}".strip()
    return texts


def summary_of(result):
    return " ".join(result.run["summary"])
