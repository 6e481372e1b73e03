import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_crds import catalog, duration
from ocrfleet_crds.ocrmodel import OCRModelSpec
from tests.ocrfleet_crds import examples

BIG = catalog.MODELS["LightOnOCR-3-4B"]


@pytest.mark.parametrize(("spec", "words"), examples.MISTAKES)
def test_a_mistake_is_refused_with_what_is_allowed(spec, words):
    with pytest.raises(pydantic.ValidationError) as refusal:
        OCRModelSpec.model_validate(spec)

    assert words in str(refusal.value.errors(include_input=False))


def test_a_spec_with_every_field_survives_being_written_and_read():
    spec = OCRModelSpec.model_validate(examples.EVERY_FIELD)

    assert spec.to_manifest().keys() == examples.EVERY_FIELD.keys()
    assert spec.model_fields_set == OCRModelSpec.model_fields.keys()
    assert OCRModelSpec.model_validate(spec.to_manifest()) == spec


@pytest.mark.parametrize(
    ("weights", "revision"),
    [
        (None, BIG.revision),
        ({"mirror": "https://hub.example"}, BIG.revision),
        ({"repository": BIG.repository}, BIG.revision),
        ({"revision": "abc"}, "abc"),
        ({"repository": "acme/invoices"}, "acme/invoices"),
        ({"repository": "acme/invoices", "revision": "v2"}, "acme/invoices@v2"),
        ({"claimName": "models", "path": "4b", "revision": "may"}, "models/4b@may"),
    ],
)
def test_the_revision_tells_one_set_of_weights_from_another(weights, revision):
    assert OCRModelSpec(model=BIG.name, weights=weights).revision == revision


@pytest.mark.parametrize(("text", "seconds"), [("500ms", 0.5), ("90s", 90), ("1.5m", 90), ("1h30m", 5400)])
def test_a_duration_is_read_as_seconds(text, seconds):
    assert duration.parse(text) == seconds


@given(st.from_regex(duration.PATTERN, fullmatch=True).filter(lambda text: duration.parse(text) < 100 * 365 * 86400))
def test_any_duration_under_a_century_can_be_written_and_read_again(text):
    seconds = duration.parse(text)

    assert duration.parse(duration.write(seconds)) == seconds
