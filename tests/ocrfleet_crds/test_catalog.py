import pytest

from ocrfleet_crds import catalog


@pytest.mark.parametrize("model", catalog.MODELS.values(), ids=catalog.MODELS)
def test_an_entry_is_consistent(model):
    assert set(model.pages_per_second) <= set(model.resolutions)
    assert (model.scored_at in model.resolutions) == bool(model.scores)
    assert catalog.Mode.PLAIN in model.modes
    assert model.is_embedded or (model.image and model.repository)


@pytest.mark.parametrize("name", ["lightonocr-3-4b", "lightonai/LightOnOCR-3-4B", "/models/LightOnOCR-3-4B/"])
def test_a_model_is_found_as_people_write_it(name):
    assert catalog.find(name).name == "LightOnOCR-3-4B"


def test_a_name_that_is_only_similar_is_not_found():
    assert catalog.find("LightOnOCR-3-4B-invoices") is None
