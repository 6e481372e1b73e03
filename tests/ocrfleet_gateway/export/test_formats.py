import json
import subprocess
import sys

import pytest
from docling_core.types import doc
from hypothesis import given, settings
from hypothesis import strategies as st

from ocrfleet_crds.catalog import Mode
from ocrfleet_gateway import errors, result
from tests.ocrfleet_gateway.export.exporting import WITHOUT_SOURCE, csv_files, exported
from tests.ocrfleet_gateway.grounding.samples import REPORT, SMALL_TABLE, document, html_table, marked, soup

LAYOUTS = [
    {},
    {"table_format": "markdown", "image_limit": 0},
    {"table_format": "html", "extract_header": True, "extract_footer": True},
    {"include_blocks": False},
    {"include_blocks": False, "table_format": "markdown", "extract_footer": True},
]


def readable(response, kind):
    data = exported(response, kind)
    return str(csv_files(data)) if kind == "tables" else data.decode()


@pytest.mark.parametrize("kind", WITHOUT_SOURCE)
def test_a_failed_page_shows_in_every_format(kind):
    assert "No engine answered." in readable(document(REPORT, None, REPORT), kind)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", sorted(set(WITHOUT_SOURCE) - {"json"}))
def test_an_export_has_the_tables_and_says_what_is_generated_whatever_the_layout(kind, layout):
    text = readable(document(REPORT, **layout), kind)
    assert all(each in text for each in ("Tonnes", "-12.5", "4.2", "read off the chart"))
    assert "tbl-" not in text
    if kind != "tables":
        assert all(text.count(each) for each in ("middle of a sentence", "A van at", "Provisional", "sum(crates)"))


@pytest.mark.parametrize("kind", WITHOUT_SOURCE)
def test_one_result_always_gives_the_same_bytes(kind):
    assert exported(document(REPORT), kind) == exported(document(REPORT), kind)


@settings(max_examples=25)
@given(st.lists(soup, max_size=3), st.sampled_from(Mode), st.sampled_from(LAYOUTS))
def test_any_reading_can_be_exported(texts, mode, layout):
    response = document(*texts, mode=mode, **layout)
    outputs = {kind: exported(response, kind) for kind in WITHOUT_SOURCE}
    assert result.OcrResponse.model_validate_json(outputs["json"]) == response
    assert len(doc.DoclingDocument.model_validate_json(outputs["docling"]).pages) == len(texts)


@pytest.mark.parametrize("kind", sorted(set(WITHOUT_SOURCE) - {"json"}))
def test_a_forged_result_is_exported_in_proportion_to_its_size(kind):
    response = document(marked(*["image: A"] * 200, f"table: {SMALL_TABLE}"), table_format="html")
    (page,) = response.pages
    page.index, page.dimensions = -5, result.Dimensions(dpi=0, width=0, height=-(10**400))
    page.images[0].image_base64 = "data:image/png;base64," + "A" * 20_000
    page.tables[0].content *= 200
    page.markdown += "\n\n[tbl-0.html](tbl-0.html)" * 200
    for block in page.blocks:
        block.image_id, block.bbox, block.header_rows = "img-0.jpeg", block.bbox._replace(x1=10**400, y2=-3), 10**9
    assert len(exported(response, kind)) < 3 * len(response.model_dump_json())


@pytest.mark.parametrize("kind", [*WITHOUT_SOURCE, "pdf"])
def test_a_result_with_half_a_character_is_refused(kind):
    response = document(REPORT)
    response.pages[0].blocks[3].content = json.loads('"cut \\ud83d"')
    with pytest.raises(errors.InvalidRequestError, match="half of a character"):
        exported(response, kind)


@pytest.mark.parametrize("kind", WITHOUT_SOURCE)
def test_a_picture_that_was_replaced_by_a_webp_stops_no_export(kind):
    response = document(REPORT)
    response.pages[0].images[0].image_base64 = "data:image/webp;base64,AAAA"
    assert "4.2" in readable(response, kind)


def test_a_markdown_file_leaves_out_blank_pages_and_the_margins_that_were_extracted():
    response = document(
        marked("header: Top", "text: One"), "", marked("text: Two", "footer: Foot"), extract_header=True
    )
    assert exported(response, "markdown") == b"One\n\nTwo\n\nFoot\n"
    assert exported(response, "text") == b"One\n\f\n\fTwo\n\nFoot\n\f"


def test_text_has_no_markup_and_nothing_that_a_terminal_would_obey():
    blocks = ("title: **Big** &amp; \x1b[2J", r"text: \$5, 10<sup>3</sup>, $a_1 * b_2$ and <x>", "page_number: 3.")
    text = exported(document(marked(*blocks, "list: 1. a\n   - b", f"table: {SMALL_TABLE}")), "text").decode()
    assert text == "Big &  [2J\n\n$5, 10³, $a_1 * b_2$ and <x>\n\n3.\n\n1. a\n  - b\n\nMonth\tParcels\nMay\t4.2\n\f"


def test_a_pdf_is_refused_without_its_source():
    with pytest.raises(errors.InvalidRequestError, match="send the document"):
        exported(document(REPORT), "pdf")


def test_naming_the_formats_loads_no_exporters_library():
    script = "import sys, ocrfleet_gateway.export.formats; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"docling_core", "pikepdf", "markdown_it", "nh3", "numpy", "pypdfium2"} & set(loaded)


class TestTables:
    def test_each_table_is_a_file_and_the_index_says_where_it_was_and_how_far_to_trust_it(self):
        response = document(REPORT, marked(f"chart: {SMALL_TABLE}"))
        response.pages[1].blocks[0].warnings = ["Two columns are the same."]
        files = csv_files(exported(response, "tables"))
        header, *rows = files.pop("index.csv")
        chart, table, doubted = (dict(zip(header, row, strict=True)) for row in rows)
        assert list(files) == [chart["file"], table["file"], doubted["file"]]
        assert files[table["file"]][:2] == [["Port", "Tonnes", "Tonnes"], ["Port", "In", "Out"]]
        assert (table["pages"], table["boxes"], table["estimated"]) == ("1", "112 700 890 860", "no")
        assert (chart["estimated"], chart["doubted"], chart["caption"]) == ("yes", "no", "Figure 1: Parcels by month")
        assert (doubted["file"], doubted["doubted"]) == ("003-chart-page-2-estimated-doubted.csv", "yes")
        assert "Two columns are the same." in doubted["notes"]

    def test_formulas_stay_text_and_numbers_stay_numbers(self):
        formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-cmd|' /C calc'!A0", "＝1"]
        plain = ["-12.5", "+3", "-1,200.50", "-4 %", "-1e-5", "-", 'say "é", twice', "a=b"]
        text = marked("caption: =Table()", f"table: {html_table(formulas + plain)}")
        files = csv_files(exported(document(text), "tables"))
        assert files["001-table-page-1.csv"] == [[f"'{each}" for each in formulas] + plain]
        assert "'=Table()" in files["index.csv"][1]

    def test_french_numbers_stay_numbers_and_no_formula_hides_behind_a_semicolon_or_a_line_break(self):
        plain = ["-1\u202f234,5", "-12,5\u00a0%", "-3 $", "a; b", "1;-2"]
        text = marked("table: " + html_table([*plain, "a;=1+1", "a<br>@SUM(A1)", "\0=1", "a<br>- b (c)"]))
        (row,) = csv_files(exported(document(text), "tables"))["001-table-page-1.csv"]
        assert row == [*plain, "a;'=1+1", "a\n'@SUM(A1)", "'\0=1", "a\n- b (c)"]


class TestDocling:
    @pytest.fixture
    def loaded(self, tmp_path):
        path = tmp_path / "report.json"
        pages = (REPORT, marked("text: It runs over the"), marked("text+: page break."))
        path.write_bytes(exported(document(*pages), "docling", name="report"))
        return doc.DoclingDocument.load_from_json(path)

    def test_the_body_is_in_order_with_doclings_labels_and_the_margins_are_furniture(self, loaded):
        assert " ".join(item.label.value for item, _ in loaded.iterate_items()) == (
            "title section_header text formula list_item list_item code picture caption picture table footnote text"
        )
        furniture = loaded.iterate_items(included_content_layers={doc.ContentLayer.FURNITURE})
        assert [item.text for item, _ in furniture] == ["Harbour Office", "Printed in Brest", "73"]

    def test_tables_keep_their_spans_and_generated_text_is_a_pictures_metadata(self, loaded):
        port, tonnes, *_ = loaded.tables[0].data.table_cells
        assert (port.row_span, tonnes.col_span, tonnes.column_header) == (2, 2, True)
        chart, van = loaded.pictures
        assert chart.meta.tabular_chart.chart_data.grid[1][1].text == "4.2"
        assert chart.caption_text(loaded) == "Figure 1: Parcels by month"
        assert van.meta.description.text == "A van at a loading dock"

    def test_a_caption_inside_a_charts_data_describes_the_chart(self):
        chart = marked("chart: " + SMALL_TABLE.replace("<table>", "<table><caption>Sales</caption>"))
        (picture,) = doc.DoclingDocument.model_validate_json(exported(document(chart), "docling")).pictures
        assert picture.meta.description.text == "Sales"

    def test_a_joined_paragraph_has_a_place_on_each_page(self, loaded):
        paragraph = loaded.texts[-1]
        assert (paragraph.text, [place.page_no for place in paragraph.prov]) == ("It runs over the page break.", [2, 3])
        assert paragraph.prov[0].bbox.as_tuple() == pytest.approx((118.4, 15.36, 1065.6, 27.648))

    def test_the_file_is_what_docling_itself_would_save(self, loaded):
        assert json.loads(exported(document(REPORT), "docling")).keys() == loaded.export_to_dict().keys()
