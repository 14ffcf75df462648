"""The prose of HTML and Markdown, by lexbor and pulldown-cmark."""

import re

import pyromark
from selectolax.lexbor import LexborHTMLParser, LexborNode

from emcomm.tasks.text.reading.layout import is_prose_cell

_NOT_PROSE = (
    "script, style, noscript, template, iframe, object, svg, math, pre, rt, rp, del, "
    "nav, aside, footer, body > header, dialog, button, select, textarea, label, figcaption, "
    "caption, [hidden], [aria-hidden=true], [role=navigation], [role=banner], [role=contentinfo], "
    "[role=search], [role=note], [style*='display:none'], [style*='display: none'], "
    "sup:has(> a), a:has(> sup), .footnotes, .footnote-definition, .references, .mw-editsection, "
    ".headerlink, .infobox, .navbox, .sidebar, .toc, .navbar, .breadcrumb, .sr-only, "
    "div[class*=cookie], div[id*=cookie], div.footer, div#footer, div#sidebar"
)
_BLOCKS = (
    "p, div, h1, h2, h3, h4, h5, h6, li, dt, dd, td, th, blockquote, section, article, header, "
    "address, summary, center, hr, ul, ol, table"
)
_PARAGRAPH, _LINE = "\u2029", "\u2028"
_MARKDOWN = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_GFM
    | pyromark.Options.ENABLE_HEADING_ATTRIBUTES
    | pyromark.Options.ENABLE_WIKILINKS
    | pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | pyromark.Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
)
_TEMPLATES_AND_MATHS = re.compile(r"\{[{%][^{}]*[}%]\}|\$\$[^$]*\$\$|^:::.*", re.MULTILINE)


def _is_only_a_link(item: LexborNode) -> bool:
    link = item.css_first("a")
    return link is not None and link.text(strip=True) == item.text(strip=True)


def html_prose(markup: str) -> str:
    """A paragraph on each line, without menus, code, tables of data and what is hidden."""
    page = LexborHTMLParser(markup)
    root = page.css_first("main, [role=main]") or page.body
    if root is None:
        return ""
    # Last first, so that a node goes before any that holds it.
    for node in reversed(root.css(_NOT_PROSE)):
        if node != root:
            node.decompose()
    for cell in reversed(root.css("td, th")):
        if cell.css_first("p, table") is None and not is_prose_cell(cell.text()):
            cell.decompose()
    for item in reversed(root.css("li")):
        if _is_only_a_link(item):
            item.decompose()
    for node in root.css(_BLOCKS):
        node.insert_before(_PARAGRAPH)
        node.insert_after(_PARAGRAPH)
    for node in root.css("br"):
        node.insert_after(_LINE)
    paragraphs = (
        "\n".join(" ".join(line.split()) for line in paragraph.split(_LINE)).strip()
        for paragraph in root.text().replace("\xad", "").split(_PARAGRAPH)
    )
    return "\n\n".join(filter(None, paragraphs))


def markdown_prose(markup: str) -> str:
    page = pyromark.html(markup, options=_MARKDOWN)
    return html_prose(_TEMPLATES_AND_MATHS.sub("", page))
