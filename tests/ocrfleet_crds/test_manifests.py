import pytest

from ocrfleet_crds import manifests

POLICY = """\
apiVersion: ocrfleet.io/v1alpha1
kind: OCRPolicy
metadata: {name: invoices, namespace: ocr}
spec:
  minAccuracy: 85
  maxLatency: 1m30s
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (path := tmp_path / "fleet.yaml").write_bytes(text.encode(encoding))
        return manifests.load([path])

    return from_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(load, encoding):
    text = f"---\n{POLICY}---\napiVersion: v1\nkind: Secret\n---\n".replace("\n", "\r\n")
    policy = load(text, encoding).policies["invoices"]
    assert (policy.min_accuracy, policy.max_latency) == (85, 90)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (POLICY.replace("minAccuracy", "minAcuracy"), "minAcuracy: unknown field"),
        (POLICY.replace("  minAccuracy", "minAccuracy").replace("  maxL", "maxL"), "minAccuracy: unknown field"),
        (POLICY.replace("1m30s", "10"), "with a unit"),
        (POLICY.replace("OCRPolicy", "OcrPolicy"), "the kinds are"),
        (POLICY.replace("v1alpha1", "v1"), "this release reads"),
        (f"{POLICY}---\n{POLICY}", "defined twice"),
        (POLICY + POLICY.replace("invoices", "letters"), "apiVersion appears twice"),
        (POLICY.replace("  maxLatency", "\tmaxLatency"), "line 6"),
        (POLICY.replace("invoices", "My Invoices"), "metadata.name"),
        ("", "holds no OCRModel"),
    ],
)
def test_a_mistake_is_named(load, text, cause):
    with pytest.raises(manifests.ManifestError, match=cause):
        load(text)
