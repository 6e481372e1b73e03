"""Fixtures of the cluster suite, which `tests/cluster/run` starts."""

import os

import pytest

from tests.cluster import kube, release

VALUES = {
    "gateway": {"replicas": 2},
    "maxFileMB": 20,
    "fetchHosts": ["ocrfleet-operator:8080", "ocrfleet"],
    "tenants": {"*": {"storageMB": 1}},
}


@pytest.fixture(scope="session", autouse=True)
def _test_cluster():
    # The suite creates and deletes CRDs, so it must never meet the cluster of someone's own kubeconfig.
    if "CLUSTER_NODE_ADDRESS" not in os.environ:
        pytest.exit("Start the cluster suite with tests/cluster/run.", returncode=2)


@pytest.fixture
def namespace():
    """An empty namespace, in a cluster that has the CRDs."""
    release.apply_definitions()
    empty = kube.Namespace("test")
    empty.create()
    yield empty
    empty.delete()


@pytest.fixture(scope="session")
def installation():
    """One release for most tests, installed by Helm 4."""
    installed = release.Release("fleet", node_port=30080)
    installed.create()
    installed.deploy("install", VALUES, "--wait", "--timeout=5m")
    yield installed
    installed.delete()


@pytest.fixture
def fleet(installation):
    """That release, with no models."""
    yield installation
    installation.kubectl("delete", "ocrmodels", "--all")
    # The garbage collector learns of a new CRD only after half a minute.
    installation.kubectl("delete", "deployments", "--selector=ocrfleet.io/model", "--ignore-not-found", "--wait=false")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        report.sections += [(f"namespace {used.name}", used.report()) for used in kube.Namespace.in_use]
    return report
