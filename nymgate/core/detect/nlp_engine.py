"""A Presidio NLP engine (spaCy, transformers, Stanza) in place of the bundled tagger."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .recognizer_files import read_yaml
from .settings import DetectorSetupError
from .span import Span


class NlpEngine:
    """Requests name no language, so every configured model reads every text."""

    def __init__(self, path: Path) -> None:
        configuration = read_yaml(path)
        # An analyzer's full configuration holds the same table under this key.
        configuration = configuration.get("nlp_configuration", configuration)
        try:
            self._engine = _load(configuration, path.parent)
        except Exception as error:  # model loaders raise errors of every kind
            raise DetectorSetupError(f"{path}: {error}") from error
        self.entity_types = _entity_types(self._engine)
        if not self.entity_types:
            raise DetectorSetupError(f"{path}: the models have no class that maps to an entity type")
        self.identity = [
            str(part) for model in self._engine.models for part in _identity(self._engine, model)
        ]
        """Names and versions of the models; a model on disk is named by its folder."""

    def scan(self, texts: Sequence[str]) -> list[list[Span]]:
        found: list[list[Span]] = [[] for _ in texts]
        for language, pipeline in self._engine.nlp.items():
            for spans, text in zip(found, texts, strict=True):
                if not text.strip():
                    continue
                # Without this, the vocabulary keeps every word that it has ever seen.
                with pipeline.memory_zone():
                    artifacts = self._engine.process_text(text, language)
                    for entity, score in zip(artifacts.entities, artifacts.scores, strict=True):
                        spans.append(Span(entity.start_char, entity.end_char, entity.label_, float(score)))
        return found


def _load(configuration: dict[str, Any], folder: Path) -> Any:
    os.environ["HF_HUB_OFFLINE"] = "1"
    import spacy
    from presidio_analyzer.nlp_engine import NerModelConfiguration, NlpEngineProvider

    def local(name: str) -> str:
        return str(folder / name) if (folder / name).exists() else name

    name = configuration.get("nlp_engine_name")
    if name not in ("spacy", "transformers", "stanza"):
        raise ValueError("nlp_engine_name must be spacy, transformers or stanza")
    provider = NlpEngineProvider(nlp_configuration=configuration)
    if name not in provider.nlp_engines:
        raise ValueError(f"the {name} engine needs `pip install presidio-analyzer[{name}]`")
    for model in configuration["models"]:
        if name == "stanza":
            continue
        if isinstance(model["model_name"], dict):
            model["model_name"] = {key: local(value) for key, value in model["model_name"].items()}
            pipeline = model["model_name"]["spacy"]
        else:
            pipeline = model["model_name"] = local(model["model_name"])
        if not (spacy.util.is_package(pipeline) or Path(pipeline).exists()):
            raise ValueError(f"the spaCy model {pipeline} is not installed, and Nymgate downloads nothing")
    ner_settings = NerModelConfiguration.from_dict(configuration.get("ner_model_configuration") or {})
    options = {"download_if_missing": False} if name == "stanza" else {}
    engine = provider.nlp_engines[name](
        models=configuration["models"], ner_model_configuration=ner_settings, **options
    )
    engine.load()
    make_failures_raise()
    return engine


def make_failures_raise() -> None:
    """This relies on private names in Presidio, so it is tried out on a model that fails."""
    import spacy
    from presidio_analyzer.nlp_engine.huggingface_token_pipe import HuggingFaceTokenPipe

    logger = logging.getLogger("presidio-analyzer")
    logger.addFilter(_fail_on_skipped_text)
    logger.setLevel(logging.WARNING)

    def failing_model(text: str) -> None:
        raise RuntimeError

    with suppress(RuntimeError):
        HuggingFaceTokenPipe("trial", failing_model, "strict", "trial")(spacy.blank("xx")("trial"))
        raise ValueError('this version of Presidio would report a failed model as "nothing found"')


def _fail_on_skipped_text(record: logging.LogRecord) -> bool:
    """Presidio's transformers component logs a model's failure and reports nothing found."""
    if record.module == "huggingface_token_pipe" and record.funcName == "_predict_one":
        raise RuntimeError("the transformers model failed on a text") from None
    return record.levelno > logging.WARNING


def _entity_types(engine: Any) -> frozenset[str]:
    settings = engine.ner_model_configuration
    classes = set()
    for pipeline in engine.nlp.values():
        for _, component in pipeline.pipeline:
            if model := getattr(getattr(component, "pipeline", None), "model", None):
                classes |= {tag.split("-", 1)[-1] for tag in model.config.id2label.values()}
        for name in pipeline.pipe_names:
            if "doc.ents" in pipeline.get_pipe_meta(name).assigns:
                classes |= set(pipeline.get_pipe(name).labels)
    mapping = settings.model_to_presidio_entity_mapping
    if engine.engine_name == "stanza":
        classes = set(mapping)
    ignored = set(settings.labels_to_ignore or ())
    return frozenset(mapping[name] for name in classes - ignored if name in mapping) - ignored


def _identity(engine: Any, model: dict[str, Any]) -> list[Any]:
    names = model["model_name"]
    version = engine.nlp[model["lang_code"]].meta.get("version")
    return [*(names.values() if isinstance(names, dict) else [names]), version]
