"""What the chart renders, and whether the API server takes it."""

import tomllib

import pytest
import yaml
from kubernetes import utils

from ocrfleet_gateway.pages import source
from tests.cluster import kube, release
from tests.cluster.fixture import host

PRODUCTION = yaml.safe_load((release.EXAMPLES / "values-production.yaml").read_text())


def render(values, helm="helm"):
    return kube.run(helm, "template", "ocrfleet", release.CHART, "--values=-", stdin=yaml.safe_dump(values))


def objects(values, helm="helm"):
    rendered = filter(None, yaml.safe_load_all(render(values, helm)))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in rendered}


def pods(rendered):
    templates = {name: each.get("spec", {}).get("template", each) for name, each in rendered.items()}
    return {name: each["spec"] for name, each in templates.items() if "containers" in each.get("spec", {})}


def environment(pod):
    variables = pod["containers"][0]["env"]
    by_name = {variable["name"]: variable.get("value") or variable["valueFrom"] for variable in variables}
    assert len(by_name) == len(variables)
    return by_name


@pytest.mark.parametrize("values", [{}, PRODUCTION], ids=["default", "production"])
def test_two_renders_are_identical_and_hold_no_secret(values):
    assert render(values) == render(values)
    assert objects(values, "helm3") == objects(values)
    assert not [name for name in objects(values) if name.startswith("Secret/")]


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_the_chart_passes_lint(helm):
    kube.run(helm, "lint", "--strict", release.CHART, "--values", release.EXAMPLES / "values-production.yaml")


def test_the_chart_and_its_image_have_the_version_of_the_code():
    version = tomllib.loads((host.REPOSITORY / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((release.CHART / "Chart.yaml").read_text())

    assert (chart["version"], chart["appVersion"], host.IMAGE) == (version, version, f"ocrfleet:{version}")


def test_the_api_server_accepts_every_option_with_no_warning(namespace):
    values = PRODUCTION | {
        "database": {},
        "monitoring": {"dashboard": {"enabled": True}, "otlpEndpoint": "http://collector:4317"},
        "privateCA": {"configMap": "company-ca"},
        "assignUserIds": False,
        "gateway": {"autoscaling": {"enabled": True}, "allowFrom": [{"namespaceSelector": {}}]},
        "operator": {"tolerations": [{"key": "system", "operator": "Exists"}], "nodeSelector": {"pool": "system"}},
    }
    arguments = ("--namespace", namespace.name, "--skip-tests", "--values=-")
    rendered = kube.run("helm", "template", "ocrfleet", release.CHART, *arguments, stdin=yaml.safe_dump(values))
    namespace.kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/warn=restricted")

    accepted = namespace.kubectl("apply", "--dry-run=server", "--warnings-as-errors", "--filename=-", stdin=rendered)

    assert len(accepted.splitlines()) == len(list(filter(None, yaml.safe_load_all(rendered))))


def test_every_example_is_valid(namespace):
    for example in sorted(release.EXAMPLES.glob("*.yaml")):
        first = next(yaml.safe_load_all(example.read_text()))
        if "kind" not in first:
            render(first)
        elif first["kind"] == "Application":
            render(first["spec"]["source"]["helm"]["valuesObject"])
        else:
            namespace.kubectl("apply", "--dry-run=server", "--filename", example)


def test_a_mirror_its_pull_secret_and_a_private_ca_reach_every_pod():
    values = {"imageRegistry": "mirror.test:5000/ocr/", "imagePullSecrets": ["pull"], "privateCA": {"configMap": "ca"}}
    rendered = pods(objects(values))

    assert {pod["containers"][0]["image"] for pod in rendered.values()} == {
        f"mirror.test:5000/ocr/{host.IMAGE}",
        "mirror.test:5000/ocr/postgres:17-trixie",
    }
    assert all(pod["imagePullSecrets"] == [{"name": "pull"}] for pod in rendered.values())
    for component in ("gateway", "worker", "operator"):
        assert environment(rendered[f"Deployment/ocrfleet-{component}"])["SSL_CERT_FILE"] == "/etc/ocrfleet/ca/ca.crt"
    for_engines = {
        "OCRFLEET_REGISTRY": "mirror.test:5000/ocr",
        "OCRFLEET_IMAGE": f"mirror.test:5000/ocr/{host.IMAGE}",
        "OCRFLEET_IMAGE_PULL_SECRETS": "pull",
        "OCRFLEET_CA_CONFIG_MAP": "ca",
    }
    assert for_engines.items() <= environment(rendered["Deployment/ocrfleet-operator"]).items()


def test_with_your_own_secrets_and_database_it_creates_neither():
    rendered = objects(PRODUCTION | {"operator": {"token": {"existingSecret": "my-token"}}})

    assert not [name for name in rendered if "secrets" in name or "postgresql" in name]
    assert environment(pods(rendered)["Deployment/ocrfleet-worker"])["OCRFLEET_DATABASE_URL"] == {
        "secretKeyRef": {"name": "ocr-database", "key": "url"}
    }


def test_bucket_credentials_reach_gateways_and_workers_and_no_other_pod():
    sources = {name: pod["containers"][0].get("envFrom") for name, pod in pods(objects(PRODUCTION)).items()}

    assert {name: found for name, found in sources.items() if found} == {
        f"Deployment/ocrfleet-{component}": [{"secretRef": {"name": "bucket-credentials"}}]
        for component in ("gateway", "worker")
    }


@pytest.mark.parametrize("component", ["gateway", "worker"])
def test_a_page_that_exhausts_memory_meets_its_workers_limit_before_the_pods(component):
    pod = pods(objects({}))[f"Deployment/ocrfleet-{component}"]
    drawing = int(environment(pod)["OCRFLEET_RENDER_WORKERS"]) * source.Limits.worker_memory_bytes

    assert utils.parse_quantity(pod["containers"][0]["resources"]["limits"]["memory"]) > drawing


def test_behind_a_trusted_proxy_there_is_no_key_and_only_the_proxy_is_admitted():
    proxy = {"podSelector": {"matchLabels": {"app": "proxy"}}}
    rendered = objects({"auth": {"trustProxy": True}, "gateway": {"allowFrom": [proxy]}})

    assert "api-keys" not in yaml.safe_dump(rendered)
    assert environment(pods(rendered)["Deployment/ocrfleet-gateway"])["OCRFLEET_TRUST_PROXY"] == "true"
    assert rendered["NetworkPolicy/ocrfleet-gateway"]["spec"]["ingress"][0]["from"][0] == proxy


def test_an_autoscaled_gateway_has_no_replica_count_for_gitops_to_put_back():
    rendered = objects(PRODUCTION)

    assert "replicas" not in rendered["Deployment/ocrfleet-gateway"]["spec"]
    assert rendered["HorizontalPodAutoscaler/ocrfleet-gateway"]["spec"]["scaleTargetRef"]["name"] == "ocrfleet-gateway"


def test_the_ingress_has_tls_and_admits_the_largest_file_as_base64():
    rendered = objects({"maxFileMB": 900, "ingress": {"enabled": True, "host": "ocr.test"}})
    ingress = rendered["Ingress/ocrfleet-gateway"]

    assert ingress["metadata"]["annotations"]["nginx.ingress.kubernetes.io/proxy-body-size"] == "1202m"
    assert ingress["spec"]["tls"] == [{"hosts": ["ocr.test"]}]
    assert environment(pods(rendered)["Deployment/ocrfleet-gateway"])["OCRFLEET_PUBLIC_URL"] == "https://ocr.test"


def test_the_http_route_waits_for_a_cold_model():
    route = objects({"httpRoute": {"enabled": True, "parentRefs": [{"name": "edge"}]}})["HTTPRoute/ocrfleet-gateway"]
    (rule,) = route["spec"]["rules"]

    assert rule["timeouts"] == {"request": "3600s"}
    assert (rule["backendRefs"][0]["name"], rule["backendRefs"][0]["port"]) == ("ocrfleet", 80)


def test_your_own_variable_replaces_the_charts():
    rendered = pods(objects({"gateway": {"env": [{"name": "OCRFLEET_LOG_LEVEL", "value": "debug"}]}}))

    assert environment(rendered["Deployment/ocrfleet-gateway"])["OCRFLEET_LOG_LEVEL"] == "debug"
    assert environment(rendered["Deployment/ocrfleet-worker"])["OCRFLEET_LOG_LEVEL"] == "info"


def test_a_gpu_budget_of_zero_is_a_budget():
    def budget(values):
        return environment(pods(objects(values))["Deployment/ocrfleet-operator"]).get("OCRFLEET_GPU_BUDGET")

    assert (budget({}), budget({"operator": {"gpuBudget": 0}})) == (None, "0")


def test_a_long_release_name_still_gives_valid_names():
    rendered = filter(None, yaml.safe_load_all(kube.run("helm", "template", "a" * 53, release.CHART)))

    # A StatefulSet's name and a hash of 11 characters must fit in a label of 63.
    assert max(len(each["metadata"]["name"]) for each in rendered) <= 52


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gateway": {"replica": 3}}, "replica"),
        ({"imageRegistry": "https://mirror.test"}, "imageRegistry"),
        ({"ingress": {"enabled": True}}, "Set ingress.host"),
        ({"httpRoute": {"enabled": True}}, "Set httpRoute.parentRefs"),
        ({"models": {"a": {"model": "embedded", "scaling": {"max": 2}}}}, 'a.scaling has no field "max".*maxReplicas'),
        ({"policies": {"a": {"objectve": "cost"}}}, 'a has no field "objectve".*objective'),
    ],
)
def test_a_mistake_in_the_values_is_named(values, message):
    with pytest.raises(kube.CommandError, match=message):
        render(values)


def test_the_workflow_and_the_scripts_pass_their_linters():
    scripts = [host.REPOSITORY / "tests" / "cluster" / name for name in ("ctl", "run", "kind-up", "fixture/node.sh")]

    kube.run("actionlint", *(host.REPOSITORY / ".github" / "workflows").iterdir())
    kube.run("shellcheck", *scripts, release.CHART / "files" / "postgresql.sh")
