import json
import types
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.calibration import agreement, checks, excerpts, layouts
from ocrfleet_gateway.calibration.settings import Layout
from ocrfleet_gateway.calibration.subject import PageRef
from ocrfleet_gateway.geometry import Box
from tests.support import documents


def block(box=(0, 0, 100, 100), label="text", content="", generated=False):
    return result.Block.model_construct(bbox=Box(*box), label=label, content=content, generated=generated)


def page(markdown="", index=0, **fields):
    return result.Page.model_construct(index=index, markdown=markdown, **fields)


@pytest.mark.parametrize(
    ("blocks", "score"),
    [
        ([block((0, 0, 100, 75))], 1),
        ([block((0, 0, 100, 30))], 0.4),
        ([block(label="table")], 0),
        ([block((0, 0, 100, 30)), block()], 0.5),
        ([], 0),
    ],
)
def test_the_box_score_is_the_authors(blocks, score):
    assert agreement.boxes(blocks, [block()]) == pytest.approx(score)


BLOCKS = st.lists(st.builds(lambda x, y, w, h: block((x, y, x + w, y + h)), *[st.integers(1, 300)] * 4), max_size=8)


@given(BLOCKS, BLOCKS)
def test_the_box_score_is_a_share_and_full_for_equal_readings(one, other):
    assert 0 <= agreement.boxes(one, other) <= 1
    assert agreement.boxes(one, one[::-1]) == 1


def test_markup_margins_and_descriptions_do_not_lower_text_agreement():
    grounded = page(
        blocks=[
            block(content="## Costs"),
            block(content="A van at a dock", generated=True),
            block(content="<table><tr><td>Fuel</td><td>4.2</td></tr></table>"),
            block(content="3", label="page_number"),
        ]
    )
    assert agreement.text(page("Costs\n\n| Fuel | 4.2 |", footer="3"), grounded) == 1
    assert agreement.text(page("Costs\n\n| Fuel | 4.7 |", footer="3"), grounded) == 0.75


def check(kind, text="", pdf="a.pdf"):
    return {"pdf": pdf, "page": 1, "id": f"{kind}-{text}", "type": kind, "text": text}


def load(fields):
    """Stands in for olmocr's loader."""
    wanted = fields["type"] != "absent"
    return types.SimpleNamespace(run=lambda markdown: ((fields.get("text", "") in markdown) == wanted, ""))


def suite(folder, *lines, encoding="utf-8", maths=True):
    (folder / "set.jsonl").write_text("\r\n".join(map(json.dumps, lines)) + "\r\n\r\n", encoding=encoding)
    listed = checks.entries([folder / "set.jsonl"], Path())
    return checks.build(listed, {PageRef(Path("a.pdf"), 0)}, load, maths=maths)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_checks_are_scored_by_file_with_a_baseline_group(tmp_path, encoding):
    made = suite(tmp_path, check("present", "cat"), check("absent", "dog"), encoding=encoding)
    assert made.scores({PageRef(Path("a.pdf"), 0): "cat dog"}) == {"set": 50, "baseline": 100}


def test_a_failed_page_passes_no_check_for_absence(tmp_path):
    assert suite(tmp_path, check("absent", "dog")).scores({}) == {"set": 0, "baseline": 0}


def test_checks_that_cannot_be_run_are_left_out_and_counted(tmp_path):
    made = suite(tmp_path, check("present"), check("math"), check("present", pdf="gone.pdf"), maths=False)
    assert [entry.fields["type"] for entry, _ in made.checks] == ["present", "baseline"]
    assert "gone.pdf" in made.notes[0]
    assert "playwright install" in made.notes[1]


@pytest.mark.parametrize("line", [[], {"pdf": "a.pdf"}, check("present") | {"page": "one"}])
def test_a_line_that_is_no_check_is_named(tmp_path, line):
    with pytest.raises(errors.InvalidRequestError, match=r"Line 2 of .*set\.jsonl"):
        suite(tmp_path, check("present"), line)


ROOT = Path("/data/pdfs")
READ = {
    PageRef(ROOT / "forms/t1/a.v2.pdf", 1): page("Second", 1),
    PageRef(ROOT / "forms/t1/a.v2.pdf", 0): page("First", header="Head"),
}


def test_olmocr_bench_gets_a_file_for_each_page_without_margins():
    assert layouts.files(Layout.OLMOCR, "run", READ, ROOT) == {
        Path("forms/t1/a.v2_pg1_repeat1.md"): "First",
        Path("forms/t1/a.v2_pg2_repeat1.md"): "Second",
    }


def test_fr_bench_gets_a_file_for_each_document_by_category():
    assert layouts.files(Layout.FR_BENCH, "run", READ, ROOT) == {Path("md/forms/a.v2.md"): "Head\n\nFirst\n\nSecond"}


def test_parsebench_gets_its_result_files():
    saved = json.loads(layouts.files(Layout.PARSEBENCH, "run", READ, ROOT)[Path("t1/a.v2.result.json")])
    assert saved["request"]["example_id"] == saved["output"]["example_id"] == "t1/a.v2"
    assert saved["output"]["markdown"] == "Head\n\nFirst\n\nSecond"


def test_documents_that_differ_only_in_suffix_keep_their_own_files():
    twins = {PageRef(ROOT / name, 0): page(name) for name in ("a.pdf", "a.png")}
    assert sorted(layouts.files(Layout.OLMOCR, "run", twins, ROOT).values()) == ["a.pdf", "a.png"]


def test_a_page_of_a_large_pdf_is_cut_out_and_an_image_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "LARGE_BYTES", 0)
    book = documents.numbered_pdf(30, words=100)
    (tmp_path / "book.pdf").write_bytes(book)
    (tmp_path / "scan.png").write_bytes(documents.image_file(documents.scan("A scan", dpi=30)))
    seventh = PageRef(tmp_path / "book.pdf", 7)
    made = excerpts.cut([seventh, PageRef(tmp_path / "scan.png", 0)], tmp_path)
    assert list(made) == [seventh]
    copy = made[seventh].path.read_bytes()
    assert len(copy) < len(book) / 5
    assert documents.picture_of(copy, dpi=50) == documents.picture_of(book, dpi=50, index=7)
