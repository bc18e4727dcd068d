"""Fills the templates of the HTML pages, in which every value is escaped."""

from __future__ import annotations

from pathlib import Path

import jinja2

from peakgate.support.text import brief, clipped, count_of


def render(template: Path, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(brief=brief, clipped=clipped, count_of=count_of)
    environment.globals.update(values)  # So that imported macros see them too.
    return environment.get_template(template.name).render()
