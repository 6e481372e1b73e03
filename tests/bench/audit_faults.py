"""Faults to plant in a real reading. Each function answers None where the reading has no place for its fault."""

import dataclasses
import itertools
import re

from ocrfleet_gateway.grounding import labels

PARAGRAPH_WORDS = 12
# Close to the models' own tokenizer, which spends a token on each digit.
_TOKEN = re.compile(r" ?[^\W\d_]{1,7}|\d| ?[^\w\s]{1,3}\n*|_{1,8}|\s+")
_ROW = re.compile(r"<tr>.*?</tr>|\n\|.*\|")
_NUMBER_OR_MARKUP = re.compile(r"<[^<>]*>|&#?\w+;|(\d+)")


def tokens(text):
    return _TOKEN.findall(text)


def written(segments):
    """The text that an engine streamed for these segments."""
    return "".join(
        f"![{each.label}]({','.join(map(str, each.box))}) {each.text}\n" if each.box else f"{each.text}\n\n"
        for each in segments
    )


def paragraphs(segments, lengths=range(PARAGRAPH_WORDS, 10**6)):
    return [
        index
        for index, each in enumerate(segments)
        if labels.kind(each.label) in (labels.Kind.TEXT, labels.Kind.LIST)
        and len(re.findall(r"(?<![\\\w])[^\W\d_]{2,}", each.text)) in lengths
    ]


def dropped_paragraph(segments, chance, _):
    return _without(segments, paragraphs(segments), chance)


def dropped_line(segments, chance, _):
    return _without(segments, paragraphs(segments, range(4, PARAGRAPH_WORDS)), chance)


def dropped_row(segments, chance, _):
    """A table's row that has a number in it."""
    places = [(index, row) for index, each in enumerate(segments) for row in _ROW.finditer(each.text)]
    places = [(index, row) for index, row in places if re.search(r"[>|] ?\d", row[0])]
    if not places:
        return None
    index, row = chance.choice(places)
    shorter = dataclasses.replace(segments[index], text=row.string[: row.start()] + row.string[row.end() :])
    return [*segments[:index], shorter, *segments[index + 1 :]]


def _without(segments, places, chance):
    if not places:
        return None
    place = chance.choice(places)
    return [*segments[:place], *segments[place + 1 :]]


def invented_paragraph(segments, chance, elsewhere):
    """A paragraph of another document, put after one of the page's and given its box."""
    if not (places := paragraphs(segments)):
        return None
    place = chance.choice(places)
    invented = dataclasses.replace(segments[place], text=chance.choice(elsewhere))
    return [*segments[: place + 1], invented, *segments[place + 1 :]]


def changed_number(segments, chance, _, pictures=()):
    """One digit of any number: in prose, a table, a formula or a margin. Not in a block that is half picture."""
    places = [
        (index, number)
        for index, each in enumerate(segments)
        if not labels.is_generated(each.label)
        and not (each.box and 2 * sum(map(each.box.shared_area, pictures)) > each.box.area)
        for number in _NUMBER_OR_MARKUP.finditer(each.text)
        if number[1]
    ]
    if not places:
        return None
    index, number = chance.choice(places)
    text, at = segments[index].text, chance.randrange(*number.span())
    digit = (int(text[at]) + chance.randrange(1, 10)) % 10
    changed = dataclasses.replace(segments[index], text=f"{text[:at]}{digit}{text[at + 1 :]}")
    return [*segments[:index], changed, *segments[index + 1 :]]


def loop(segments, chance):
    """What was read well, and the endless repeats after it: of a block, a sentence, a few words, or with a count."""
    if not (places := paragraphs(segments)):
        return None
    place = chance.choice(places)
    block = segments[place]
    sentence = " ".join(block.text.split()[-chance.randrange(8, 25) :])

    def drifted(count):
        box = block.box and block.box._replace(
            y1=min(block.box.y1 + 7 * count, 990), y2=min(block.box.y2 + 7 * count, 999)
        )
        return written([dataclasses.replace(block, box=box)])

    repeat = chance.choice(
        [
            drifted,
            lambda _: f" {sentence}",
            lambda _: " " + " ".join(sentence.split()[-3:]),
            lambda count: f" In {1990 + count}, {sentence}",
        ]
    )
    return written(segments[: place + 1]).rstrip(" "), map(repeat, itertools.count(1))
