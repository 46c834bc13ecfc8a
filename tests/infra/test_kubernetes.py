"""The manifests as kustomize builds them. Their commands run in a shell, against stubs."""

import json
import os
import re
import shlex
import signal
import subprocess

import jsonschema
import kubernetes_validate
import pytest
import yaml
from ray.serve.schema import ServeDeploySchema

from newsprism.serve_deploy.audit import AuditLog
from newsprism.serve_deploy.config import ServeConfig
from tests import servers
from tests.infra.deployed import BUCKETS, INFRA, PROJECT, ROOT, parse, pins, run, values

KUBERNETES = "1.30"
KUBERAY = yaml.safe_load((ROOT / "tests/infra/kuberay.schema.yaml").read_text())
WORKLOAD = "newsprism/workload"
CONFINED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


@pytest.fixture(scope="module")
def manifests():
    kustomize = servers.require("kustomize")
    folders = [path for path in (INFRA / "kubernetes").iterdir() if path.name != "site"]
    built = (yaml.safe_load_all(run(kustomize, "build", folder)) for folder in folders)
    return {(each["kind"], each["metadata"]["name"]): each for some in built for each in some}


@pytest.fixture(scope="module")
def pods(manifests):
    everything = list(manifests.values())
    return [*values(everything, "template"), *values(everything, "submitterPodTemplate")]


@pytest.fixture(scope="module")
def clusters(manifests):
    return {
        name: spec.get("rayClusterSpec") or spec.get("rayClusterConfig") or spec
        for (kind, name), each in manifests.items()
        if kind in KUBERAY and (spec := each["spec"])
    }


def containers(pods):
    kinds = ("containers", "initContainers")
    return [each for kind in kinds for some in values(pods, kind) for each in some]


def capacity(cluster, resource):
    return sum(
        group["maxReplicas"] * int(next(values(group, "limits")).get(resource, 0))
        for group in cluster["workerGroupSpecs"]
    )


def test_every_object_fits_its_schema(manifests):
    for (kind, _), each in manifests.items():
        assert kind == "Namespace" or each["metadata"]["namespace"] == "newsprism"
        if kind in KUBERAY:
            assert each["apiVersion"] == "ray.io/v1"
            assert each.keys() == {"apiVersion", "kind", "metadata", "spec"}
            jsonschema.validate(each["spec"], KUBERAY[kind])
        else:
            kubernetes_validate.validate(each, KUBERNETES, strict=True)


def test_every_pod_template_fits_the_schema(pods):
    for pod in pods:
        kubernetes_validate.validate({"apiVersion": "v1", "kind": "Pod", **pod}, KUBERNETES, True)


def test_misspelt_fields_are_caught(pods, clusters):
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": {**pods[0]["spec"], "toleration": []}}
    with pytest.raises(jsonschema.ValidationError, match="toleration"):
        kubernetes_validate.validate(pod, KUBERNETES, strict=True)
    with pytest.raises(jsonschema.ValidationError, match="authOption"):
        jsonschema.validate({**clusters["train"], "authOption": {}}, KUBERAY["RayCluster"])


def test_pods_meet_the_restricted_standard(pods, clusters):
    for spec in (pod["spec"] for pod in pods):
        assert spec["securityContext"]["runAsNonRoot"]
        assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        for container in containers(spec):
            assert CONFINED.items() <= container["securityContext"].items()
    for cluster in clusters.values():
        if cluster.get("enableInTreeAutoscaling"):
            assert cluster["autoscalerOptions"]["securityContext"] == CONFINED
            assert cluster["headGroupSpec"]["template"]["spec"]["automountServiceAccountToken"]


def test_images_have_a_version_and_cuda_goes_with_gpus(pods):
    for container in containers(pods):
        [version] = re.findall(r":v?(\d+\.\d+\.\d+)", container["image"])
        assert "newsprism" not in container["image"] or version == PROJECT["version"]
        has_gpu = "nvidia.com/gpu" in container["resources"]["limits"]
        assert bool(re.search("-cuda$|^vllm/", container["image"])) == has_gpu


def test_clusters_need_a_token_and_name_the_images_ray(clusters):
    assert clusters.keys() == {"newsprism", "nightly", "train", "comment", "llm"}
    for cluster in clusters.values():
        assert cluster["authOptions"]["mode"] == "token"
        assert cluster["rayVersion"] == pins(INFRA / "image/requirements.txt")["ray"]


def test_a_killed_autoscaler_is_restarted(clusters):
    scaling = [each for each in clusters.values() if each.get("enableInTreeAutoscaling")]
    assert len(scaling) == 4
    for cluster in scaling:
        assert cluster["autoscalerOptions"]["version"] == "v1"
        assert cluster["headGroupSpec"]["template"]["spec"]["restartPolicy"] == "Always"
        for group in cluster["workerGroupSpecs"]:
            assert group["template"]["spec"]["restartPolicy"] == "Never"


def test_audit_sidecar_outlives_ray_and_prints_its_last_lines(clusters, tmp_path):
    cpu, gpu = (group["template"]["spec"] for group in clusters["newsprism"]["workerGroupSpecs"])
    [sidecar] = cpu["initContainers"]
    assert gpu["initContainers"] == [sidecar] and sidecar["restartPolicy"] == "Always"
    command = [part.replace("/audit", str(tmp_path)) for part in sidecar["args"]]
    log = AuditLog(tmp_path / "audit.jsonl")
    log.write(call=0)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        lines = [process.stdout.readline()]
        log.write(call=1)
        process.send_signal(signal.SIGTERM)
        lines += process.stdout.readlines()
    assert [json.loads(line)["call"] for line in lines] == [0, 1]


def test_secrets_are_only_referred_to_and_each_is_documented(manifests, pods):
    assert not [name for kind, name in manifests if kind == "Secret"]
    variables = dict(manifests["ConfigMap", "newsprism"]["data"])
    variables |= {each["name"]: each.get("value") for env in values(pods, "env") for each in env}
    for name, value in variables.items():
        assert not (value and re.search("AUTH|KEY|PASSWORD|SECRET|TOKEN", name))
        assert not re.search(r":[^$/@]+@", value or "")
    page = (ROOT / "docs/deployment.md").read_text()
    for reference in (*values(pods, "secretRef"), *values(pods, "secretKeyRef")):
        assert f"`{reference['name']}`" in page
    for account in values(pods, "serviceAccountName"):
        assert ("ServiceAccount", account) in manifests


def test_only_the_api_is_open_to_other_namespaces(manifests, pods):
    policies = [each["spec"] for (kind, _), each in manifests.items() if kind == "NetworkPolicy"]
    assert {"podSelector": {}, "policyTypes": ["Ingress"]} in policies

    def label(selector):
        [value] = selector["matchLabels"].values()
        return value

    def source(peer):
        if "namespaceSelector" in peer:
            return ",".join(peer["namespaceSelector"]["matchLabels"])
        return label(peer["podSelector"])

    allowed = {
        (source(peer), label(policy["podSelector"]), port["port"])
        for policy in policies
        for rule in policy.get("ingress", ())
        for peer in rule["from"]
        for port in rule.get("ports", [{"port": "any"}])
    }
    workloads = {pod["metadata"]["labels"][WORKLOAD] for pod in pods} - {"valkey"}
    assert allowed == {
        ("newsprism/api-client", "service", 8000),
        ("newsprism/kuberay", "head", 8265),
        ("newsprism/kuberay", "head", 8000),
        ("service", "valkey", 6379),
        *((name, name, "any") for name in workloads),
    }


def test_serve_config_is_valid_and_its_largest_scale_fits(manifests, clusters):
    config = yaml.safe_load(manifests["RayService", "newsprism"]["spec"]["serveConfigV2"])
    ServeDeploySchema.model_validate(config)
    [application] = config["applications"]
    assert ServeConfig.model_validate(application["args"]).require_keys

    # Serve ignores unknown fields, so compare with the file that the serving tests deploy.
    deployed = yaml.safe_load((INFRA / "serve.yaml").read_text())
    assert {**config, "applications": None} == {**deployed, "applications": None}
    [plain] = deployed["applications"]
    assert application["import_path"] == plain["import_path"]
    for ours, theirs in zip(application["deployments"], plain["deployments"], strict=True):
        assert ours["name"] == theirs["name"]
        assert ours.keys() - {"max_replicas_per_node"} <= theirs.keys()

    for option, resource in (("num_cpus", "cpu"), ("num_gpus", "nvidia.com/gpu")):
        needed = sum(
            each["ray_actor_options"].get(option, 0)
            * (each.get("num_replicas") or each["autoscaling_config"]["max_replicas"])
            for each in application["deployments"]
        )
        assert needed <= capacity(clusters["newsprism"], resource)


@pytest.fixture
def launch(manifests, tmp_path):
    """Runs a workload's shell line. The stub `newsprism` exits with each code in turn, then 0."""
    stubs = {
        "ray": '[[ "$1 $2 $3" == "job submit --" ]] && "${@:4}" || exit 1',
        "newsprism": 'printf "%q " "$@" >>calls; echo >>calls; codes=(- $CODES)\n'
        'exit "${codes[$(wc -l <calls)]:-0}"',
    }
    for name, script in stubs.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    assert BUCKETS.keys() <= manifests["ConfigMap", "newsprism"]["data"].keys()

    def launch(name, codes=""):
        if job := manifests.get(("RayJob", name)):
            line = job["spec"]["entrypoint"]
        else:
            [[line]] = values(manifests["CronJob", name], "args")
        path = os.pathsep.join([str(tmp_path), str(INFRA / "image"), os.environ["PATH"]])
        env = {**BUCKETS, "PATH": path, "CODES": codes, "RETRY_SECONDS": "0"}
        done = subprocess.run(["bash", "-uc", line], cwd=tmp_path, env=env)
        calls = (tmp_path / "calls").read_text().splitlines()
        return done.returncode, [shlex.split(call) for call in calls]

    return launch


@pytest.mark.parametrize("name", ["nightly", "train", "comment", "llm"])
def test_commands_parse_and_their_workers_fit(launch, clusters, name):
    code, calls = launch(name)
    assert code == 0
    options, *_ = [parse(call) for call in calls]
    workers = options["workers"]
    assert workers * (options.get("cpus_per_worker") or 1) <= capacity(clusters[name], "cpu")
    assert workers * options["gpus_per_worker"] == capacity(clusters[name], "nvidia.com/gpu")


@pytest.mark.parametrize("name", ["train", "comment", "llm"])
@pytest.mark.parametrize(("codes", "code", "runs"), [("1 0", 0, 2), ("2", 2, 1), ("3", 3, 1)])
def test_jobs_retry_on_exit_1_only(launch, manifests, name, codes, code, runs):
    assert manifests["RayJob", name]["spec"]["backoffLimit"] == 0
    ended, calls = launch(name, codes)
    assert (ended, len(calls)) == (code, runs)


@pytest.mark.parametrize(
    ("codes", "fails", "runs"),
    [("1 0", False, 2), ("1 1 1", True, 3), ("2", True, 1), ("3", True, 1), ("0 2", True, 1)],
)
def test_nightly_run_retries_on_exit_1_only_and_then_reports(launch, codes, fails, runs):
    code, calls = launch("nightly", codes)
    assert bool(code) == fails
    assert [call[0] for call in calls] == ["score"] * runs + ["report"]
    assert parse(calls[0])["output"] == parse(calls[-1])["output"]


def test_the_llm_job_names_the_model_and_the_service_beside_it(launch, manifests):
    options, writer = parse(launch("llm")[1][0]), manifests["Deployment", "writer"]
    [command], service = values(writer, "command"), manifests["Service", "writer"]["spec"]
    assert options["llm_model"] == command[2]
    assert options["llm_url"] == f"http://writer:{service['ports'][0]['port']}/v1"
    assert service["selector"] == writer["spec"]["template"]["metadata"]["labels"]


def test_nightly_runs_never_overlap_and_leave_no_workers(manifests, clusters):
    cron, cluster = manifests["CronJob", "nightly"], clusters["nightly"]
    assert cron["spec"]["concurrencyPolicy"] == "Forbid"
    assert list(values(cron, "backoffLimit")) == [0]
    assert next(values(cron, "secretKeyRef"))["name"] == cluster["authOptions"]["secretName"]
    [group] = cluster["workerGroupSpecs"]
    assert cluster["enableInTreeAutoscaling"] and group["minReplicas"] == 0
    assert list(values(group, "nodeSelector")) == [{"newsprism/capacity": "spot"}]
    assert not list(values(cluster["headGroupSpec"], "tolerations"))
