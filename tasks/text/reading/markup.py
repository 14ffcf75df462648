"""The prose of HTML and Markdown, by lexbor and pulldown-cmark."""

import re
from collections import Counter

import pyromark
from selectolax.lexbor import LexborHTMLParser, LexborNode

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.reading.layout import is_prose_cell

MAX_DEPTH = 1000
_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*+)(?:\s[^<>]*+)?(?<!/)>")
_SELF_CLOSED = re.compile(r"<(?:title|script|style|iframe|textarea)\b[^<>]*+(?<=/)>")
"""XHTML's, which by HTML's rules would hold all the rest of the page."""
_OFTEN_LEFT_OPEN = {
    *("a", "p", "li", "dt", "dd", "td", "th", "tr", "tbody", "option", "rt", "rp", "col"),
    *("br", "wbr", "hr", "img", "input", "link", "meta", "source", "area", "param"),
}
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
_TEMPLATES_AND_MATHS = re.compile(
    r"\{[{%][^{}]*[}%]\}|\$\$[^$]*\$\$|(?:^|(?<=<p>)):::.*", re.MULTILINE
)


def _is_only_a_link(item: LexborNode) -> bool:
    link = item.css_first("a")
    return link is not None and link.text(strip=True) == item.text(strip=True)


def _check_depth(markup: str, source: object) -> None:
    """HTML's parsing rules take time that grows with the square of the depth."""
    open_tags, depth = Counter[str](), 0
    for tag in _TAG.finditer(markup) if markup.count("<") > MAX_DEPTH else ():
        name, step = tag[2].lower(), -1 if tag[1] else 1
        if name not in _OFTEN_LEFT_OPEN and open_tags[name] + step >= 0:
            open_tags[name] += step
            if (depth := depth + step) > MAX_DEPTH:
                raise EmcommError(f"{source}: nested past the limit of {MAX_DEPTH:,} elements")


def html_prose(markup: str, source: object) -> str:
    """A paragraph on each line, without menus, code, tables of data and what is hidden."""
    _check_depth(markup, source)
    page = LexborHTMLParser(_SELF_CLOSED.sub("", markup))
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


def markdown_prose(markup: str, source: object) -> str:
    page = pyromark.html(markup, options=_MARKDOWN)
    return html_prose(_TEMPLATES_AND_MATHS.sub("", page), source)
