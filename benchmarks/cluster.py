"""Train, score, lose a node and serve, on a Ray head and two workers that share no folder.

tests/offline.sh python -m benchmarks.cluster [STAGE...] [--keep]

Without the `train` stage, the later ones use the bundled profiler. The nodes' disks and every
job's output are kept after a failure.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import yaml

from benchmarks.cluster_nodes import (
    ADDRESSES,
    BUCKET,
    DASHBOARD,
    HEAD,
    WORKER_CPUS,
    WORKERS,
    Failed,
    Nodes,
    ask_ray,
    check,
    cluster,
    wait_for,
)
from benchmarks.corpus import as_lines
from newsprism import read_results
from newsprism.models import catalog
from newsprism.ray_jobs.score.stages import ProfileStage
from newsprism.runtime import storage
from newsprism.runtime.model_folders import local_folder
from newsprism.runtime.table import manifest, staging
from newsprism.runtime.table.folder import OutputFolder
from tests import fiction

STAGES = ("scale", "doctor", "train", "score", "kill", "serve")
_SERVE_CONFIG = Path(__file__).parents[1] / "infra" / "serve.yaml"
_STAGE = f"MapBatches({ProfileStage.__name__})"
_QUOTA, _CALLS = 60, 50


class Drill:
    """Each stage returns what it has shown, or raises Failed."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.profiler = nodes, "fast"

    def scale(self) -> str:
        """A job arrives before any worker node, and grows as one joins, and later the other."""
        check(httpx.get(f"{DASHBOARD}/api/jobs/").status_code == 401, "Ray asks for no token")
        ids = put_articles("scale", 30_000, repeats=10)
        job = self.nodes.submit(self.scoring("scale", "--tasks profile"))
        wait_for(lambda: "waits for nodes" in job.output or not job.running, "the job to start")
        check(job.running, f"the job did not wait for nodes:\n{job.output}")
        for name in WORKERS:
            before = saved_rows("scale")
            # The nodes share a machine, and Ray gives up on one that starts slowly.
            for process in (busy := self.nodes.runs(WORKERS[0], _STAGE) if before else []):
                process.suspend()
            self.nodes.start(name)
            for process in busy:
                process.resume()
            working = partial(self.nodes.runs, name, _STAGE)
            wait_for(lambda working=working: working() or not job.running, f"a worker on {name}")
            check(job.running, f"the job ended with no worker on {name}:\n{job.output}")
            wait_for(lambda: saved_rows("scale") or not job.running, "the first save")
        job.finish()
        self.scored_once("scale", ids)
        return f"a job began with no node, and took up a second with {before:,} rows saved"

    def doctor(self) -> str:
        stores = f"--storage {BUCKET}/doctor --storage results"
        output = self.nodes.submit(f"doctor {stores} --commenter fast").finish(code=1)
        print(*re.findall(r"^(?:ok|FAIL) .*(?:\n {8}.*)*", output, re.MULTILINE), sep="\n")
        failed = re.findall(r"^FAIL +(.*)", output, re.MULTILINE)
        check(len(failed) == 1 and "/results" in failed[0], f"doctor's failures are {failed}")
        check("2 workers on 2 nodes" in output, "doctor's DDP step did not span the nodes")
        check(not storage.list_objects(f"{BUCKET}/doctor"), "doctor left a probe behind")
        return "it passed the cluster, and failed the folder that only the head has"

    def train(self) -> str:
        """Each rank takes a whole node, which also leaves Ray Data no CPU."""
        data, model = f"{BUCKET}/labels.jsonl", f"{BUCKET}/models/profiler"
        storage.write_bytes(data, b"".join(as_lines(fiction.labelled_rows(200))))
        output = self.nodes.submit(
            f"train profiler --recipe tiny --epochs 2 --data {data} --output {model} "
            f"--workers 2 --cpus-per-worker {WORKER_CPUS}"
        ).finish()
        check(all(f"1 on {name}" in output for name in WORKERS), f"a node had no rank:\n{output}")
        best = max(map(float, re.findall(r"macro_f1 ([\d.]+)", output)))
        check(best > 80, f"the model did not learn:\n{output}")
        self.profiler = model
        return f"a rank on each node wrote {model}, with macro-F1 {best:g}"

    def score(self) -> str:
        ids = put_articles("score", 40)
        self.nodes.submit(self.scoring("score", "--commenter fast --workers 2")).finish()
        rows = self.scored_once("score", ids)
        check(all(row["comments"] is not None for row in rows), "the commenter did not run")
        return f"{len(rows)} articles have roles from {self.model_id()}, and passed the commenter"

    def kill(self) -> str:
        ids = put_articles("kill", 6_000, files=4, repeats=10)
        job = self.nodes.submit(self.scoring("kill", "--tasks profile --workers 2"))
        wait_for(lambda: saved_rows("kill") or not job.running, "the first save")
        busy = [name for name in WORKERS if self.nodes.runs(name, _STAGE)]
        check(busy, f"no node was scoring:\n{job.output}")
        check(
            self.nodes.runs(HEAD, "ray::Coordinator"),
            "the coordinator is on a node that may be lost",
        )
        self.nodes.kill(busy[-1])
        saved = saved_rows("kill")
        check(job.running and 0 < saved < len(ids), f"{saved} rows were saved at the kill")
        output = job.finish()
        self.scored_once("kill", ids)
        # A worker that dies between two blocks is mentioned only by Ray.
        check(
            re.search("A worker died|will be retried", output),
            f"the kill interrupted nothing:\n{output}",
        )
        return f"{busy[-1]} died with {saved:,} of {len(ids):,} rows saved; each row is there once"

    def serve(self) -> str:
        self.deploy()
        created = self.nodes.submit(f"keys create drill --per-day {_QUOTA}").finish()
        key = re.findall(r"^npk_\w+", created, re.MULTILINE)[0]
        body = {"articles": [{"body": fiction.commented_rows(8)[-1]["body"]}], "comments": 1}

        def call(index: int) -> httpx.Response:
            url = f"http://{ADDRESSES[WORKERS[index % 2]]}:8000/v1/analyze"
            headers = {"Authorization": f"Bearer {key}"}
            return httpx.post(url, json=body, headers=headers, timeout=150)

        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(call, range(_CALLS)))
        statuses, allowed = Counter(answer.status_code for answer in answers), _QUOTA // 2
        check(statuses == {200: allowed, 429: _CALLS - allowed}, f"the answers were {statuses}")
        used = {a.json()["results"][0]["models"]["profiler"] for a in answers if a.is_success}
        check(used == {self.model_id()}, f"the replicas used {used}")
        units = wait_for(self.audited_units, "the audit logs", 30)
        check(all(units) and sum(units) == _QUOTA, f"the nodes charged {units} units")
        return f"replicas on both nodes charged {units[0]} + {units[1]} of one quota of {_QUOTA}"

    def deploy(self) -> None:
        """infra/serve.yaml, with our models and two replicas of each."""
        config = yaml.safe_load(_SERVE_CONFIG.read_text())
        (application,) = config["applications"]
        application["args"]["settings"] |= {"profiler": self.profiler, "commenter": "fast"}
        for deployment in application["deployments"]:
            deployment.get("autoscaling_config", {}).update(min_replicas=2, max_replicas=2)
        path = self.nodes.root / "serve.yaml"
        path.write_text(yaml.safe_dump(config))
        command = ["serve", "deploy", "--address", DASHBOARD, str(path)]
        subprocess.run(command, check=True, capture_output=True)

        def running() -> dict[str, Any] | None:
            state = ask_ray("/api/serve/applications/")
            found = state.get("applications", {}).get(application["name"], {})
            check(found.get("status") != "DEPLOY_FAILED", f"the deployment failed: {found}")
            proxies = [proxy["status"] for proxy in state.get("proxies", {}).values()]
            return (
                found if found.get("status") == "RUNNING" and proxies == ["HEALTHY"] * 3 else None
            )

        deployments = wait_for(running, "the application")["deployments"]
        for name in ("ingress", "profiler", "commenter"):
            hosts = {replica["node_ip"] for replica in deployments[name]["replicas"]}
            check(hosts == {ADDRESSES[node] for node in WORKERS}, f"{name} runs on {hosts}")

    def audited_units(self) -> list[int] | None:
        """The units in each node's own audit log, once every call is in one."""
        paths = [self.nodes.root / name / "state" / "audit.jsonl" for name in WORKERS]
        logs = [path.read_text().splitlines() if path.exists() else [] for path in paths]
        if sum(map(len, logs)) < _CALLS:
            return None
        return [sum(json.loads(line)["units"] for line in log) for log in logs]

    def scoring(self, name: str, options: str) -> str:
        folder = f"{BUCKET}/{name}"
        return f"score {folder}/in --output {folder}/out --profiler {self.profiler} {options}"

    def scored_once(self, name: str, ids: Counter[str]) -> list[dict[str, Any]]:
        rows = list(read_results(f"{BUCKET}/{name}/out"))
        check(Counter(row["id"] for row in rows) == ids, "rows are missing or repeated")
        used = {row["models"]["profiler"] for row in rows}
        check(used == {self.model_id()}, f"the rows were scored by {used}")
        return rows

    def model_id(self) -> str:
        return catalog.model_id("profiler", local_folder(self.profiler))


def put_articles(name: str, count: int, files: int = 20, repeats: int = 1) -> Counter[str]:
    rows = [
        {
            "id": f"{name}-{index}",
            "title": row["title"],
            "body": " ".join([row["body"]] * repeats),
            "lang": "en",
        }
        for index, row in enumerate(fiction.commented_rows(count))
    ]
    for file in range(files):
        lines = b"".join(as_lines(rows[file::files]))
        storage.write_bytes(f"{BUCKET}/{name}/in/{file}.jsonl", lines)
    return Counter(row["id"] for row in rows)


def saved_rows(name: str) -> int:
    folder = OutputFolder(f"{BUCKET}/{name}/out")
    done = manifest.load(folder).rows_by_source()
    spans = (span for receipt in staging.receipts(folder) for span in receipt.spans)
    return done.total() + sum(len(span) for span in spans if span.unit not in done)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(STAGES))
    parser.add_argument("--keep", action="store_true", help="keep the disks and logs after a pass")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"no stage {unknown.pop()}; choose from {', '.join(STAGES)}")
    root, began = Path(tempfile.mkdtemp(prefix="drill-")), time.monotonic()
    print(f"disks and logs: {root}", file=sys.stderr)
    with cluster(root) as nodes:
        drill, failed = Drill(nodes), []
        for stage in [stage for stage in STAGES if stage in (arguments.stages or STAGES)]:
            started = time.monotonic()
            nodes.start(HEAD, *(WORKERS if stage != "scale" else ()))
            try:
                shown = getattr(drill, stage)()
            except Failed as failure:
                shown = str(failure)
                failed.append(stage)
            print(f"{stage}: {shown} ({time.monotonic() - started:.0f} s)", flush=True)
    check(not failed, ", ".join(failed))
    print(f"passed in {time.monotonic() - began:.0f} s")
    if not arguments.keep:
        shutil.rmtree(root)


if __name__ == "__main__":
    main()
