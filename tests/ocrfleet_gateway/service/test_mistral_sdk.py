"""The official SDK, unchanged, over sockets."""

import base64
import io
import math

import pytest
from mistralai.client import Mistral, errors, models
from PIL import Image

from ocrfleet_gateway.grounding.labels import Kind
from tests.support import marked, service
from tests.support.programs import inline
from tests.support.scripted_engine import Answer

MODEL = "mistral-ocr-latest"
TABLE = "<table><tr><th>Route</th><th>Trips</th></tr><tr><td>Harbour</td><td>9</td></tr></table>"
CONTENTS = {"table": TABLE, "chart": TABLE, "formula": "$$x^2$$", "header": "Ferry Board", "footer": "Printed in May"}
LABELS = [*Kind, "a_label_from_a_later_model"]
EVERY_LABEL = "\n".join(
    f"![{label}](100,{20 + 45 * row},900,{60 + 45 * row}) {CONTENTS.get(label, f'Words of part {row}')}"
    for row, label in enumerate(LABELS)
)


def scan(number):
    return "data:image/png;base64," + base64.b64encode(marked.png(number, 100)).decode()


SCAN = {"type": "image_url", "image_url": scan(8)}


@pytest.fixture(scope="module")
def sdk(in_service):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MISTRAL_SDK_TELEMETRY", "false")
        with Mistral(api_key=service.key_of("sdk"), server_url=in_service.gateway.url) as client:
            yield client


@pytest.fixture
def read_every_label(sdk, engine):
    engine.script = lambda _: Answer(EVERY_LABEL)
    return lambda **options: sdk.ocr.process(model=MODEL, document=SCAN, **options).pages[0]


def test_every_form_of_document_is_read(sdk, engine, in_service):
    in_service.site.pages["/seven.pdf"] = pdf = marked.pdf([7])
    file = sdk.files.upload(file={"file_name": "seven.pdf", "content": pdf}, purpose="ocr")
    signed = sdk.files.get_signed_url(file_id=file.id).url
    for document in (
        models.DocumentURLChunk(document_url=inline(pdf)["document_url"], document_name="seven"),
        models.DocumentURLChunk(document_url=signed),
        models.DocumentURLChunk(document_url=f"{in_service.site.url}/seven.pdf"),
        models.ImageURLChunk(image_url=scan(7)),
        models.ImageURLChunk(image_url=models.ImageURL(url=scan(7), detail="high")),
        models.FileChunk(file_id=file.id),
    ):
        answer = sdk.ocr.process(model=None, document=document)
        assert [page.markdown for page in answer.pages] == [marked.text_of(7)]
    sdk.files.delete(file_id=file.id)


@pytest.mark.parametrize("pages", [[0, 2, 3], "0,2-3"])
def test_pages_are_chosen_from_zero_and_a_blank_one_parses(sdk, engine, pages):
    pdf = marked.pdf([1, 2, None, 4])
    answer = sdk.ocr.process(model="mistral-ocr-4-1", document=inline(pdf), pages=pages)
    read = {page.index: page.markdown for page in answer.pages}
    assert read == {0: marked.text_of(1), 2: "", 3: marked.text_of(4)}
    assert (answer.usage_info.pages_processed, answer.usage_info.doc_size_bytes) == (3, len(pdf))


def test_no_block_parses_as_unknown(read_every_label):
    blocks = read_every_label().blocks
    assert len(blocks) == len(LABELS)
    assert not [block for block in blocks if isinstance(block, models.UnknownBlock)]
    assert len({type(block) for block in blocks}) == 13


def test_pictures_come_cropped_and_the_markdown_refers_to_them(read_every_label):
    page = read_every_label(include_image_base64=True)
    assert page.images
    for image in page.images:
        crop = Image.open(io.BytesIO(base64.b64decode(image.image_base64.removeprefix("data:image/jpeg;base64,"))))
        assert crop.width == pytest.approx(image.bottom_right_x - image.top_left_x, abs=2)
        assert f"]({image.id})" in page.markdown
    assert len(read_every_label(image_limit=1).images) == 1
    assert read_every_label(image_min_size=500).images == []


@pytest.mark.parametrize(("wanted", "cell"), [("html", "<td>Harbour</td>"), ("markdown", "| Harbour |")])
def test_tables_move_out_in_the_format_asked_for(read_every_label, wanted, cell):
    page = read_every_label(table_format=wanted)
    table = page.tables[0]
    assert (table.format_, cell in table.content, f"[{table.id}]({table.id})" in page.markdown) == (wanted, True, True)


def test_headers_and_footers_move_out_when_asked(read_every_label):
    assert "Ferry Board" in read_every_label().markdown
    page = read_every_label(extract_header=True, extract_footer=True)
    assert ("Ferry Board" in page.header, "Printed in May" in page.footer) == (True, True)
    assert "Ferry Board" not in page.markdown and "Printed in May" not in page.markdown


def test_confidence_is_the_engines_token_probability(sdk, engine):
    def page(granularity):
        document = inline(marked.pdf([1]))
        return sdk.ocr.process(model=MODEL, document=document, confidence_scores_granularity=granularity).pages[0]

    scripted = pytest.approx(math.exp(-0.05), abs=1e-3)
    assert page("page").confidence_scores.average_page_confidence_score == scripted
    assert page("block").blocks[0].confidence_scores.minimum_content_confidence_score == scripted
    by_word = page("word")
    words = by_word.confidence_scores.word_confidence_scores
    assert [word.text.strip() for word in words] == marked.text_of(1).split()
    assert all(by_word.markdown.startswith(word.text, word.start_index) for word in words)
    assert all(word.confidence == scripted for word in words)


def test_the_whole_files_flow(sdk):
    pdf = marked.pdf([1])
    file = sdk.files.upload(
        file={"file_name": "état.pdf", "content": io.BufferedReader(io.BytesIO(pdf))}, purpose="ocr"
    )
    assert (file.filename, file.size_bytes, file.mimetype) == ("état.pdf", len(pdf), "application/pdf")
    assert file.expires_at - file.created_at == 24 * 3600
    assert sdk.files.retrieve(file_id=file.id).deleted is False
    listed = sdk.files.list(search="état", purpose="ocr", sample_type=["ocr_input"], mimetypes=["application/pdf"])
    assert ([each.id for each in listed.data], listed.total) == ([file.id], 1)
    assert sdk.files.list(source=["repository"]).data == []
    assert sdk.files.download(file_id=file.id).read() == pdf
    assert sdk.files.delete(file_id=file.id).deleted is True
    with pytest.raises(errors.SDKError, match="no such file"):
        sdk.files.retrieve(file_id=file.id)


@pytest.mark.parametrize("field", ["bbox_annotation_format", "document_annotation_format"])
def test_annotation_is_refused_and_never_ignored(sdk, engine, field):
    wanted = {"type": "json_schema", "json_schema": {"name": "invoice", "schema_definition": {"type": "object"}}}
    with pytest.raises(errors.HTTPValidationError, match=f"{field} is not supported"):
        sdk.ocr.process(model=MODEL, document=SCAN, **{field: wanted})
    assert engine.calls == []


def test_a_page_that_cannot_be_read_raises_with_the_cause(sdk, engine):
    engine.script = lambda _: Answer("The image is too large", status=400)
    with pytest.raises(errors.HTTPValidationError, match="engine refused"):
        sdk.ocr.process(model=MODEL, document=inline(marked.pdf([901])))


def test_models_can_be_listed(sdk):
    assert len(sdk.models.list().data) == 4
