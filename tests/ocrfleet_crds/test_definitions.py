import pytest

from ocrfleet_crds import definitions, generate


@pytest.mark.parametrize("path", generate.outputs(), ids=str)
def test_a_generated_file_is_not_stale(pytestconfig, path):
    committed = (pytestconfig.rootpath / path).read_text(encoding="utf-8")

    assert committed == generate.outputs()[path], "run `python -m ocrfleet_crds.generate`"


def _fields(node):
    for name, field in node.get("items", node).get("properties", {}).items():
        yield name, field
        yield from _fields(field)


@pytest.mark.parametrize("crd", [definitions.ocr_model(), definitions.ocr_policy()], ids=["OCRModel", "OCRPolicy"])
def test_kubectl_explain_has_words_for_every_field(crd):
    fields = list(_fields(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]))

    assert len(fields) > 5
    assert [name for name, field in fields if not field.get("description")] == []
