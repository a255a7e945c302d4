"""What can be checked of the images, Compose and Kubernetes without an engine or a cluster."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import httpx
import kubernetes_validate
import pytest
import yaml

from tests.support import services
from tests.support.services import ROOT, find_program

DEPLOY = ROOT / "deploy"
SECRETS = {"NYMGATE_API_KEY": "caller-key", "NYMGATE_SANITIZER_TOKEN": "sesame"}
MANIFESTS = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())}
POD = MANIFESTS["Deployment"]["spec"]["template"]["spec"]
CONTAINERS = {each["name"]: each for each in POD["initContainers"] + POD["containers"]}


def output(*command, **env):
    done = subprocess.run(command, cwd=ROOT, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def names(requirements):
    return {re.sub(r"[-_.]", "-", re.match(r"[\w.-]+", each)[0]).lower() for each in requirements}


def test_the_gateway_needs_nothing_that_its_image_leaves_out():
    everything = names(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    left_out = everything - names(output(sys.executable, "deploy/gateway_requirements.py").splitlines())
    assert {"presidio-analyzer", "onnxruntime"} <= left_out
    script = "import sys, nymgate.cli.main, nymgate.cli.gateway, nymgate.gateway.service; print(*sys.modules)"
    owners = packages_distributions()
    loaded = names(
        each for name in output(sys.executable, "-c", script).split() for each in owners.get(name, [])
    )
    assert "aiohttp" in loaded and not loaded & left_out


def test_the_gateways_image_removes_the_weights():
    [removed] = re.findall(r"rm -r (\S+)", (DEPLOY / "gateway.Dockerfile").read_text())
    assert {path.parent for path in (ROOT / "nymgate").rglob("*.onnx")} == {ROOT / removed}


@pytest.mark.parametrize("name", CONTAINERS)
def test_an_image_runs_as_the_pods_user(name):
    [user] = re.findall(r"^USER (\d+)", (DEPLOY / f"{name}.Dockerfile").read_text(), re.M)
    assert int(user) == POD["securityContext"]["runAsUser"] != 0


@pytest.mark.parametrize("kind", MANIFESTS)
def test_the_manifest_fits_the_kubernetes_schema(kind):
    kubernetes_validate.validate(MANIFESTS[kind], kubernetes_validate.utils.latest_version(), strict=True)


def test_compose_accepts_its_file():
    command = [find_program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    for service in json.loads(output(*command, **SECRETS))["services"].values():
        files = [each["source"] for each in service["volumes"] if each["type"] == "bind"]
        if build := service.get("build"):
            files.append(os.path.join(build["context"], build["dockerfile"]))
        assert files and all(map(os.path.exists, files))


def compose():
    listed = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    config = (DEPLOY / "config/config.toml").read_text().replace("//sanitizer:", "//127.0.0.1:")
    return config, {name: list(listed[name]["environment"]) for name in CONTAINERS}


def kubernetes():
    variables = {name: [each["name"] for each in container["env"]] for name, container in CONTAINERS.items()}
    return MANIFESTS["ConfigMap"]["data"]["config.toml"], variables


@pytest.mark.parametrize("deployment", [compose, kubernetes])
def test_the_config_serves_a_round_trip_and_the_probes(tmp_path, deployment):
    """Each service gets only the variables of its own container."""
    config, variables = deployment()
    ports = {name: services.free_port() for name in CONTAINERS}
    local = {"0.0.0.0": "127.0.0.1", "4000": ports["gateway"], "4100": ports["sanitizer"]}
    config = re.sub("|".join(map(re.escape, local)), lambda found: str(local[found[0]]), config)
    values = SECRETS | {"NYMGATE_PLACEHOLDER_KEY": "k" * 32}

    def container(name):
        env = {each: values[each] for each in variables[name]} | {"XDG_STATE_HOME": str(tmp_path / name)}
        return services.service(name, tmp_path, config, ports[name], env)

    with container("sanitizer"), container("gateway") as gateway, httpx.Client(timeout=60) as client:
        for name, spec in CONTAINERS.items():
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                url = f"http://127.0.0.1:{ports[name]}{spec[probe]['httpGet']['path']}"
                # A probe names the pod's address, and has no credentials.
                assert client.get(url, headers={"host": "pod.invalid"}).status_code == 200
        url = f"{gateway.url}/v1/chat/completions"
        body = {"model": "demo", "messages": [{"role": "user", "content": "mail ada.quill@example.org"}]}
        assert client.post(url, json=body).status_code == 401
        answer = client.post(url, json=body, headers={"authorization": "Bearer caller-key"}).text
    assert "ada.quill@example.org" in answer and "EMAIL_ADDRESS" in answer
