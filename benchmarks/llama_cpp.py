"""`fluent` beside llama.cpp on one core: the same backbone in 8 bits, briefs and number of drafts.

python -m benchmarks.llama_cpp CORPUS LANG BACKBONE.gguf [--server llama-server] [--articles 4]

The server has no adapter, so it is asked for as many tokens as `fluent` wrote for each brief. It
reads each brief once, and writes all of an article's drafts in one batch.
"""

import argparse
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

import httpx
import torch
from tenacity import Retrying, stop_after_delay, wait_fixed

from benchmarks.corpus import CORPUS_HELP, sized
from newsprism import Analyzer
from newsprism.models import catalog
from newsprism.models.commenter.drafts import Order
from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.writers.fluent.model import Fluent
from newsprism.models.commenter.writers.fluent.writer import FluentWriter
from newsprism.runtime.process import use_threads
from tests.servers import free_port


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help=CORPUS_HELP)
    parser.add_argument("lang")
    parser.add_argument("gguf")
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--articles", type=int, default=4)
    given = parser.parse_args()
    use_threads(1)
    analyzer = Analyzer()
    planner = analyzer.planners[given.lang]
    model = Fluent.load(catalog.locate_for("commenter", "fluent", given.lang))
    writer = FluentWriter(model, planner.config.topics)
    each = writer.decoding.drafts_per_brief
    results = analyzer.profile(sized(given.corpus, given.lang, True)[: given.articles])
    plans = planner.plan(list(map(Story.of, results)), (), "")
    orders = [Order(plan.story, plan.take(writer.briefs(5))) for plan in plans]
    writer.warm_up()
    began = time.perf_counter()
    drafted = writer.draft(orders)
    ours = (time.perf_counter() - began) / len(orders)

    port, slots = free_port(), each * writer.briefs(5)
    options = f"--host 127.0.0.1 --port {port} -t 1 -np {slots} -c {256 * slots} --kv-unified"
    command = [given.server, "-m", given.gguf, *options.split()]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False)

    def complete(call: dict[str, object]) -> None:
        client.post(
            "/completion", json=call | {"n_cmpl": each, "ignore_eos": True}
        ).raise_for_status()

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            waiting = Retrying(wait=wait_fixed(0.2), stop=stop_after_delay(60))
            waiting(lambda: client.get("/health").raise_for_status())
            began = time.perf_counter()
            for order, drafts in zip(orders, drafted, strict=True):
                prompt = writer.prompt(order)
                sizes = [len(ids) + 1 for ids in model.language.encode([d.text for d in drafts])]
                calls = [
                    {"prompt": prompt.opening + brief, "top_k": model.config.decoding.top_k}
                    | {"n_predict": round(fmean(sizes[at * each :][:each]))}
                    for at, brief in enumerate(prompt.briefs)
                ]
                with ThreadPoolExecutor(len(calls)) as pool:
                    list(pool.map(complete, calls))
            theirs = (time.perf_counter() - began) / len(orders)
        finally:
            server.terminate()
    print(f"{slots} drafts: {ours:.2f} s an article; llama.cpp {theirs:.2f}, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
