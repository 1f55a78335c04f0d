"""What the chart renders and refuses, and what a real API server makes of it."""

import hashlib
import json
import re

import pytest
import yaml
from kube import CHART, MANIFESTS, helm, patiently, run

from contract import BIN, ROOT

POSTGRESQL = {
    "store": {"type": "postgresql", "postgresql": {"secret": "database"}},
    "warehouse": {"url": "s3://lake/tables"},
}
EVERYTHING = {
    "image": {"tag": "1", "pullSecrets": ["pull"]},
    "auth": {"access": "[group:analysts]\nread = *\n"},
    "tls": {"secret": "tls", "clientCaSecret": "clients", "clientSecret": "client"},
    "service": {"type": "LoadBalancer", "annotations": {"a": "b"}},
    "serviceAccount": {"annotations": {"a": "b"}},
    "podAnnotations": {"a": "b"},
    "podLabels": {"a": "b"},
    "nodeSelector": {"disk": "fast"},
    "tolerations": [{"key": "lake", "operator": "Exists"}],
    "affinity": {"podAntiAffinity": {}},
    "extraEnv": [{"name": "AWS_CA_BUNDLE", "value": "/extra/ca.crt"}],
    "extraVolumes": [{"name": "extra", "configMap": {"name": "extra"}}],
    "extraVolumeMounts": [{"name": "extra", "mountPath": "/extra"}],
    "monitoring": {
        each: {"enabled": True, "labels": {"release": "watch"}}
        for each in ("serviceMonitor", "alerts", "dashboard")
    },
    "loadTest": {"enabled": True},
}
each_helm = pytest.mark.parametrize("version", ["3.19", "4.2"])
each_form = pytest.mark.parametrize(
    ("form", "replicas"), [({}, 1), (POSTGRESQL, 3)], ids=["rocksdb", "postgresql"]
)


def render(values):
    text = run(helm(), "template", "firn", CHART, "-f", "-", stdin=json.dumps(values))
    return {each["kind"]: each for each in yaml.safe_load_all(text) if each}


def config_of(values):
    return render(values)["ConfigMap"]["data"]["firn.conf"].splitlines()


@each_helm
@each_form
@pytest.mark.parametrize("more", [{}, EVERYTHING], ids=["plain", "everything"])
def test_lints_installs_and_makes_restricted_pods(namespace, version, form, replicas, more):
    run(helm(version), "lint", "--strict", CHART, "-f", "-", stdin=json.dumps(form | more))
    namespace.install(form | more, version=version)
    # Helm 3 lets a field that the API server does not know pass.
    rendered = namespace.helm("get", "manifest", "firn", version=version)
    namespace.kubectl("replace", "--dry-run=server", "--validate=strict", "-f-", stdin=rendered)
    pods = namespace.pods(replicas)
    if more:
        assert pods[0]["spec"]["nodeSelector"] == more["nodeSelector"]
        namespace.start_load_test()


def test_the_compactor_has_restricted_pods_and_a_service_of_its_own(namespace):
    compactor = {"enabled": True, "replicas": 2, "tokenSecret": "token"}
    namespace.install(POSTGRESQL | EVERYTHING | {"compactor": compactor})
    rendered = namespace.helm("get", "manifest", "firn")
    namespace.kubectl("replace", "--dry-run=server", "--validate=strict", "-f-", stdin=rendered)
    selector = namespace.get("service", "firn-compactor")["spec"]["selector"]
    assert len(namespace.pods(2, "compactor")) == len(namespace.select("pods", selector))


def test_the_namespace_would_refuse_a_laxer_pod(namespace):
    namespace.install({"securityContext": {"allowPrivilegeEscalation": True}})
    patiently(lambda: "violates PodSecurity" in namespace.kubectl("get", "events"))
    assert namespace.get("pods")["items"] == []


def test_services_and_the_budget_cover_their_own_servers_only(namespace):
    longest = "r" * 53
    namespace.install(POSTGRESQL | {"loadTest": {"enabled": True}})
    namespace.install({"loadTest": {"enabled": True}}, release=longest)
    namespace.pods(4)
    namespace.start_load_test()
    for service in namespace.get("services")["items"]:
        is_ours = service["metadata"]["name"].startswith("firn")
        assert len(namespace.select("pods", service["spec"]["selector"])) == (3 if is_ours else 1)
    (budget,) = namespace.get("poddisruptionbudgets")["items"]
    assert len(namespace.select("pods", budget["spec"]["selector"]["matchLabels"])) == 3
    patiently(lambda: namespace.get("pdb", "firn")["status"]["desiredHealthy"] == 2)


@each_helm
def test_the_token_survives_upgrades_until_its_secret_is_deleted(namespace, version):
    def upgrade(values):
        notes = namespace.install(values, version=version)
        secret = namespace.secret("firn-access")
        assert hashlib.sha256(secret["admin-token"].encode()).hexdigest() in secret["access.ini"]
        assert secret["admin-token"] not in notes
        return secret["admin-token"]

    first = upgrade({})
    assert re.fullmatch(r"firn_\w{43}", first)
    assert upgrade({"auth": {"access": "[user:ana]\nread = *"}}) == first
    namespace.kubectl("delete", "secret", "firn-access")
    assert upgrade({}) != first


def test_only_a_change_of_config_restarts_the_pods():
    def template(values):
        return render(values)["StatefulSet"]["spec"]["template"]

    assert template({"auth": {"access": "[user:ana]\nread = *"}}) == template({})
    assert template({"config": {"log-level": "debug"}}) != template({})


def test_settings_are_written_as_the_server_reads_them():
    settings = {"max-backlog": 5_000_000, "s3-path-style": False, "allow-location": ["/a", "/b #c"]}
    config = config_of({"config": settings | {"audit-log": None, "log-level": None}})
    assert config[4:] == [
        'allow-location = "/a,/b #c"',
        'log-format = "json"',
        'max-backlog = "5000000"',
        's3-path-style = "false"',
    ]


def test_the_server_is_open_only_on_request():
    off = {"auth": {"enabled": False}}
    assert "insecure = true" in config_of(off)
    assert "insecure = true" not in config_of({})
    assert "insecure = true" not in config_of(off | {"tls": EVERYTHING["tls"]})


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"replicas": 2}, "a catalog of its own"),
        ({"store": {"postgresql": {"secret": "a"}}}, "needs store.type=postgresql"),
        ({"store": {"type": "postgresql"}}, "set store.postgresql.secret"),
        ({"store": POSTGRESQL["store"]}, "need a warehouse that they share"),
        ({"store": POSTGRESQL["store"], "replicas": 1}, "need a warehouse that they share"),
        (
            POSTGRESQL | {"store": POSTGRESQL["store"] | {"rocksdb": {"maintenance": True}}},
            "set replicas to 0",
        ),
        (POSTGRESQL | {"warehouse": {"url": "/srv/lake"}}, "warehouse.url"),
        ({"warehouse": {"url": "s3://lake", "claim": "lake"}}, "only one of"),
        ({"auth": {"secret": "a", "access": "[a]"}}, "auth.access would be ignored"),
        ({"auth": {"enabled": False, "secret": "a"}}, "auth.enabled is false"),
        ({"tls": {"clientCaSecret": "a"}}, "needs tls.secret"),
        ({"tls": {"secret": "a", "clientSecret": "b"}}, "needs tls.clientCaSecret"),
        (EVERYTHING | {"tls": {"secret": "a", "clientCaSecret": "b"}}, "set tls.clientSecret"),
        ({"compactor": {"enabled": True}}, "server's own volume"),
        (POSTGRESQL | {"compactor": {"enabled": True}}, "set compactor.tokenSecret"),
        ({"config": {"store": "postgresql://u:secret@db"}}, "sets config.store itself"),
        ({"config": {"insecure": True}}, "values under `auth`"),
        ({"config": {"data_dir": "/tmp"}}, "data_dir"),
        ({"config": {"log-level": "info\ninsecure = true"}}, "log-level"),
        ({"replicaCount": 3}, "replicaCount"),
        ({"store": {"type": "postgres"}}, "store.type"),
    ],
)
def test_refuses(values, reason):
    with pytest.raises(RuntimeError, match=reason):
        render(values)


def test_the_chart_is_of_this_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert run(BIN / "firn-server", "--version").split() == ["firn-server", chart["appVersion"]]


def test_the_manifests_are_fresh_and_hold_no_secret(tmp_path):
    run(ROOT / "scripts" / "manifests", tmp_path)
    fresh, kept = ({f.name: f.read_text() for f in d.iterdir()} for d in (tmp_path, MANIFESTS))
    assert fresh == kept, "run scripts/manifests"
    for text in kept.values():
        assert "Secret" not in {each["kind"] for each in yaml.safe_load_all(text)}
