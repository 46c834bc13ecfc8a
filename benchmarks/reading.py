"""CPU time to read each format, and to clean and split its articles, beside another commit.

python benchmarks/reading.py [--against 41f4a1f] [--articles 3000]

Release 0.1.0 needs the `zstandard` package.
"""

import argparse
import csv
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).parents[1]

# Runs in a process of its own, with the package taken from the tree that it is given.
MEASURE = """
import sys, time, types
tree, path = sys.argv[1:]
package = sys.modules["newsprism"] = types.ModuleType("newsprism")
package.__path__ = [tree]
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder)]
try:
    from newsprism.runtime.readers import read_inputs
except ImportError:
    from newsprism.ray_jobs.ingest import read_inputs

def work():
    return sum(hasattr(item, "article") for item in read_inputs(path))

if path.endswith("prepared.jsonl"):
    from newsprism.models.preparation import prepare
    articles = [item.article for item in read_inputs(path)]
    work = lambda: sum(1 for _ in map(prepare, articles))
times = []
for _ in range(3):
    started = time.process_time()
    count = work()
    times.append(time.process_time() - started)
print(min(times) / count * 1e6)
"""


def write_files(folder: Path, count: int) -> list[Path]:
    """The bundled samples, English and Chinese, at about the length of a news article."""
    lines = (ROOT / "newsprism/samples.jsonl").read_text("utf-8").splitlines()
    samples = [json.loads(line) for line in lines]
    rows = [
        {"id": str(n), "title": sample["title"], "body": f"{sample['body']}\n\n" * 2 + f"No. {n}."}
        for n in range(count)
        for sample in [samples[n % len(samples)]]
    ]
    jsonl = [json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows]
    (folder / "lines.jsonl").write_bytes(b"".join(jsonl))
    (folder / "lines.jsonl.gz").write_bytes(gzip.compress(b"".join(jsonl), 1))
    (folder / "prepared.jsonl").write_bytes(b"".join(jsonl[: count // 20 + 1]))
    extras = {"tags": ["city", "arts"], "source": {"name": "Wire"}, "authors": [{"name": "Ada"}]}
    nested = (json.dumps(row | extras, ensure_ascii=False) + "\n" for row in rows)
    (folder / "nested.jsonl").write_text("".join(nested), "utf-8")
    for name, value in ("array.json", rows), ("wrapped.json", {"articles": rows}):
        (folder / name).write_text(json.dumps(value, ensure_ascii=False, indent=1), "utf-8")
    for encoding in ("utf-8", "gb18030"):
        with (folder / f"table-{encoding}.csv").open("w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    pq.write_table(pa.Table.from_pylist(rows), folder / "table.parquet")
    return sorted(folder.iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="41f4a1f")
    parser.add_argument("--articles", type=int, default=3000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as other, tempfile.TemporaryDirectory() as data:
        archive = ["git", "archive", args.against, "--", "*.py"]
        sources = subprocess.check_output(archive, cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", other], input=sources, check=True)
        print(f"{'µs of CPU an article':22}{args.against:>10}{'now':>10}{'ratio':>10}")
        for path in write_files(Path(data), args.articles):
            commands = [[sys.executable, "-c", MEASURE, tree, path] for tree in (other, str(ROOT))]
            # In turns, so that a busy spell of the machine falls on both.
            times = [float(subprocess.check_output(command)) for command in commands * 3]
            before, now = min(times[::2]), min(times[1::2])
            print(f"{path.name:22}{before:10.1f}{now:10.1f}{now / before:10.2f}")


if __name__ == "__main__":
    main()
