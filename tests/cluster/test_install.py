"""A release from its first install to its end, as docs/install.md tells it."""

import json
import shutil

import pytest
import yaml

from tests.cluster import kube, release

WAIT = ("--wait", "--timeout=5m")
SECRETS = {"ocrfleet-api-keys": "keys", "ocrfleet-operator": "token", "ocrfleet-postgresql": "password"}
NEW_FIELD = "podLabels"
# The same image under another name, which is all that Kubernetes sees of a new release.
NEXT_IMAGE = {"image": {"repository": "library/ocrfleet"}}


@pytest.fixture(params=["helm", "helm3"])
def site(request):
    """An empty namespace, in a cluster that has no CRDs."""
    kube.run("kubectl", "delete", "--filename", release.CHART / "crds", "--ignore-not-found")
    empty = release.Release(request.param, node_port=30081, helm=request.param)
    empty.create()
    yield empty
    empty.delete()
    release.apply_definitions()


@pytest.fixture
def earlier_chart(tmp_path):
    """Its OCRModel lacks a field that the present one has."""
    chart = shutil.copytree(release.CHART, tmp_path / "ocrfleet")
    file = chart / "crds" / "ocrmodels.yaml"
    definition = yaml.safe_load(file.read_text())
    del definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"][NEW_FIELD]
    file.write_text(yaml.safe_dump(definition))
    return chart


def follow_the_notes(site, folder):
    """Run the commands that the notes end with, and check that they print the document's text."""
    pdf, (number,) = release.fresh_document()
    (folder / "document.pdf").write_bytes(pdf)
    commands = site.helm("get", "notes", "ocrfleet").rpartition("):\n")[2].replace("8080", str(kube.free_port()))

    printed = kube.run("bash", "-ec", f"cd {folder}; trap 'kill $(jobs -p)' EXIT\n{commands}")

    assert number in json.loads(printed)["pages"][0]["markdown"]


def secrets_of(site):
    return {name: site.secret(name, key) for name, key in SECRETS.items()}


def test_install_read_upgrade_and_uninstall(site, earlier_chart, tmp_path):
    values = {"models": {"cpu": release.embedded_model("cpu", scaling={"minReplicas": 1})["spec"]}}
    site.deploy("install", values, *WAIT, chart=earlier_chart)

    follow_the_notes(site, tmp_path)
    site.helm("test", "ocrfleet")
    engines, secrets = site.engines("cpu"), secrets_of(site)
    later_model = release.embedded_model("later", **{NEW_FIELD: {"team": "billing"}})
    with pytest.raises(kube.CommandError, match=NEW_FIELD):
        site.apply(later_model)

    release.apply_definitions()
    site.deploy("upgrade", values | NEXT_IMAGE, *WAIT)

    site.serve(later_model)
    site.read(model="cpu")
    assert site.get("deployment", "ocrfleet-operator")["metadata"]["generation"] == 2
    assert site.engines("cpu") == engines
    assert secrets_of(site) == secrets

    site.helm("uninstall", "ocrfleet", *WAIT)

    # A model that was applied by hand stays, and can be deleted with no operator.
    site.kubectl("delete", "ocrmodel", "later", "--timeout=30s")
    kinds = "all,ocrmodels,networkpolicies,poddisruptionbudgets,roles,rolebindings"
    kube.eventually(lambda: not site.list(kinds), "everything to be removed")
    assert [claim["metadata"]["name"] for claim in site.list("pvc")] == ["data-ocrfleet-postgresql-0"]
    assert secrets_of(site) == secrets


@pytest.mark.parametrize("site", ["helm"], indirect=True)
def test_rendered_manifests_can_be_synced_pruned_and_synced_again_with_no_loss(site):
    """What a GitOps tool does. Helm never sees the cluster."""
    manifests = site.deploy("template", {"worker": {"replicas": 0}}, "--skip-tests")
    apply = ("--server-side", "--filename=-")
    pdf, _ = release.fresh_document()

    def sync():
        site.kubectl("apply", *apply, stdin=manifests)
        site.await_rollout("ocrfleet-gateway")
        with site.client() as client:
            kube.eventually(lambda: release.answers(client, "/v1/files"), "the gateway to reach its database")

    release.apply_definitions()
    sync()
    with site.client() as client:
        uploaded = client.post("/v1/files", files={"file": ("a.pdf", pdf)}, data={"purpose": "ocr"}).raise_for_status()
    assert site.kubectl("diff", *apply, stdin=manifests) == ""

    site.kubectl("delete", "--filename=-", "--cascade=foreground", stdin=manifests)
    # Even with its password lost, the database opens.
    site.kubectl("delete", "secret", "ocrfleet-postgresql")
    sync()

    with site.client() as client:
        assert client.get(f"/v1/files/{uploaded.json()['id']}/content").content == pdf
