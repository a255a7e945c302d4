"""presidio-image-redactor as it comes, for an environment of its own.

Run as `python presidio_redactor.py FOLDER MODEL`. It writes NAME.redacted beside each NAME.png, and prints its CPU
seconds with Tesseract's.
"""

import os
import sys
from pathlib import Path

import spacy
import tldextract
from PIL import Image
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider, SpacyNlpEngine
from presidio_analyzer.nlp_engine.ner_model_configuration import NerModelConfiguration
from presidio_image_redactor import ImageAnalyzerEngine, ImageRedactorEngine

if __name__ == "__main__":
    os.environ["OMP_THREAD_LIMIT"] = "1"
    # Otherwise the email recognizer downloads a list of domains.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    stock = NlpEngineProvider().nlp_configuration["ner_model_configuration"]
    engine = SpacyNlpEngine(ner_model_configuration=NerModelConfiguration.from_dict(stock))
    engine.nlp = {"en": spacy.load(sys.argv[2])}
    analyzer = AnalyzerEngine(nlp_engine=engine)
    analyzer.analyze("Warm up for ada@example.org", "en")
    redactor = ImageRedactorEngine(ImageAnalyzerEngine(analyzer))
    started = sum(os.times()[:4])
    for path in sorted(Path(sys.argv[1]).glob("*.png")):
        redactor.redact(Image.open(path)).save(path.with_suffix(".redacted"), "PNG")
    print(sum(os.times()[:4]) - started)
