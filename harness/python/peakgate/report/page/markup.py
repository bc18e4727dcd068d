"""Builds HTML in which every plain string is escaped."""

from __future__ import annotations

from html import escape
from typing import Iterable

VOID_ELEMENTS = ("img", "input", "link", "meta")


class Html(str):
    """Markup, as opposed to text."""


def join(parts: Iterable[str | None]) -> Html:
    return Html("".join(p if isinstance(p, Html) else escape(p, False) for p in parts if p))


def tag(selector: str, *children: str | None, **attributes: str | int | bool) -> Html:
    """`selector` is the element's name and its classes, as in "p.note.bad".

    In an attribute's name an underscore stands for a hyphen. A false attribute is left out.
    """
    name, *classes = selector.split(".")
    opening = name + (f' class="{" ".join(classes)}"' if classes else "")
    for key, value in attributes.items():
        if value is not False:
            text = "" if value is True else str(value)
            text = escape(text, quote=False).replace('"', "&quot;")
            opening += f' {key.replace("_", "-")}="{text}"'
    if name in VOID_ELEMENTS:
        return Html(f"<{opening}>")
    return Html(f"<{opening}>{join(children)}</{name}>")


def disclosure(summary: str, *children: str | None, is_open: bool = False) -> Html:
    return tag("details", tag("summary", summary), *children, open=is_open)


def table(header: list[str], rows: Iterable[list[str]], kind: str) -> Html:
    head = tag("tr", *(tag("th", cell, scope="col") for cell in header))
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]
    return tag("div.scroll", tag(f"table.{kind}", head, *body), tabindex=0)
