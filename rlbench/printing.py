"""Text for a terminal whose encoding lacks some of its characters."""

import codecs
import sys
import unicodedata

SPELL_OUT = "rlbench.spell_out"  # as the `errors` of a stream


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    if name.startswith("GREEK SMALL LETTER "):
        return name.rpartition(" ")[2].lower().replace("lamda", "lambda"), error.start + 1
    return {"±": "+/-", "−": "-"}.get(character) or ascii(character)[1:-1], error.start + 1


codecs.register_error(SPELL_OUT, _spell_out)


def for_printing(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, SPELL_OUT).decode(encoding)
