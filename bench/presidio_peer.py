"""Stock Presidio behind the HTTP server that Nymgate uses.

Run as `python -m bench.presidio_peer PORT [MODEL]`. Without a spaCy model it runs its patterns alone.
`/analyze` and `/anonymize` are what LiteLLM calls. `/sanitize` does both, and tells the library's own CPU time.
"""

import json
import sys
import time

import uvloop
from aiohttp import web
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider
from presidio_analyzer.nlp_engine.no_op_nlp_engine import NoOpNlpEngine
from presidio_anonymizer import AnonymizerEngine
from presidio_anonymizer.entities import RecognizerResult

# Nymgate does not look for these by default, so Presidio is spared them too.
_OFF = {"LOCATION", "ORGANIZATION", "DATE_TIME", "URL", "NRP", "AGE"}
_THRESHOLD = 0.35


class Peer:
    def __init__(self, model: str | None) -> None:
        if model:
            provider = NlpEngineProvider()
            provider.nlp_configuration["models"][0]["model_name"] = model
            engine = provider.create_engine()
        else:
            engine = NoOpNlpEngine([{"lang_code": "en", "model_name": "none"}])
        self._analyzer, self._anonymizer = AnalyzerEngine(nlp_engine=engine), AnonymizerEngine()
        self._entities = sorted(set(self._analyzer.get_supported_entities("en")) - _OFF)

    async def sanitize(self, request: web.Request) -> web.Response:
        texts = (await request.json())["texts"]
        started = time.process_time()
        results = [self._anonymizer.anonymize(text, self._find(text)) for text in texts]
        seconds = time.process_time() - started
        found = sum(len(result.items) for result in results)
        return web.json_response(
            {"texts": [each.text for each in results], "found": found, "seconds": seconds}
        )

    async def analyze(self, request: web.Request) -> web.Response:
        found = self._find((await request.json())["text"])
        fields = ("entity_type", "start", "end", "score")
        return web.json_response([{name: getattr(each, name) for name in fields} for each in found])

    async def anonymize(self, request: web.Request) -> web.Response:
        body = await request.json()
        found = [RecognizerResult.from_json(each) for each in body["analyzer_results"]]
        return web.json_response(json.loads(self._anonymizer.anonymize(body["text"], found).to_json()))

    def _find(self, text: str) -> list:
        return self._analyzer.analyze(text, "en", entities=self._entities, score_threshold=_THRESHOLD)


if __name__ == "__main__":
    peer = Peer(sys.argv[2] if sys.argv[2:] else None)
    app = web.Application(client_max_size=64 << 20)
    app.add_routes(web.post(f"/{name}", getattr(peer, name)) for name in ("sanitize", "analyze", "anonymize"))
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), loop=uvloop.new_event_loop())
