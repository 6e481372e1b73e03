"""The pages under docs/, so that tests can run their examples."""

from pathlib import Path

import markdown_it


def text(page):
    return (Path(__file__).parents[2] / "docs" / page).read_text()


def examples(page, language):
    blocks = markdown_it.MarkdownIt().parse(text(page))
    return [block.content for block in blocks if block.type == "fence" and block.info == language]
