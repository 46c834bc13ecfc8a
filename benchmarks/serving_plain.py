"""The baseline for benchmarks/serving.py: the same Analyzer behind plain FastAPI, with no keys."""

import orjson
from fastapi import FastAPI, Request, Response

from newsprism import Analyzer
from newsprism.runtime.process import use_threads

use_threads(1)
analyzer = Analyzer(tasks=["profile"])
analyzer.load()
app = FastAPI()


@app.post("/v1/profile")
async def profile(request: Request) -> Response:
    results = analyzer.analyze(orjson.loads(await request.body())["articles"])
    return Response(orjson.dumps({"results": results}), media_type="application/json")
