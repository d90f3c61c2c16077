"""Text for a terminal whose encoding lacks some of its characters, and HTML for a notebook."""

import codecs
import sys
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

lazy from jinja2 import Template

SPELL_OUT = "rlbench.spell_out"  # as the `errors` of a stream

# Without the two classes, Jupyter would typeset a name between dollar signs as mathematics.
_HTML = """\
<div class="tex2jax_ignore mathjax_ignore">
{% for part in parts if part %}
{% if part is string %}
<p style="white-space: pre-wrap">{{ part }}</p>
{% else %}
<table>
{% for row in [part.header] + part.rows | list %}
{% set tag = "th" if loop.first else "td" %}
<tr>
{% for cell in row %}
<{{ tag }} style="text-align: {{ "right" if loop.index0 in part.right else "left" }}">\
{{ cell }}</{{ tag }}>
{% endfor %}
</tr>
{% endfor %}
</table>
{% endif %}
{% endfor %}
</div>
"""


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    right: Collection[int] = ()  # the columns that are aligned right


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


def as_html(parts: Iterable[str | Table]) -> str:
    """Paragraphs and tables for `_repr_html_`, with all their text escaped."""
    return str(Template(_HTML, autoescape=True, trim_blocks=True).render(parts=parts))
