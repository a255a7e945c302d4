"""The versions that pyproject.toml allows, and the private names of libraries that we rely on."""

import os
import runpy
import tomllib
from importlib.metadata import version

import pytest
from h2.connection import H2Connection
from packaging.requirements import Requirement
from packaging.version import Version

from nymgate.core.detect import nlp_engine
from tests.support.services import ROOT


@pytest.mark.skipif("LOWEST_VERSIONS" not in os.environ, reason=".ci/lowest runs this")
def test_every_floor_is_the_version_that_is_tested():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    untested = {}
    for each in map(Requirement, project["dependencies"] + project["optional-dependencies"]["ocr"]):
        [floor] = (bound.version for bound in each.specifier if bound.operator in (">=", "=="))
        if (not each.marker or each.marker.evaluate()) and Version(version(each.name)) != Version(floor):
            untested[each.name] = version(each.name)
    assert not untested


def test_an_h2_that_has_renamed_what_we_override_is_refused(monkeypatch):
    monkeypatch.delattr(H2Connection, "_receive_goaway_frame")
    with pytest.raises(ImportError, match="_receive_goaway_frame"):
        runpy.run_path(str(ROOT / "nymgate/contract/http2.py"), run_name="nymgate.contract.again")


def test_a_presidio_that_would_hide_a_models_failure_is_refused(monkeypatch):
    from presidio_analyzer.nlp_engine.huggingface_token_pipe import HuggingFaceTokenPipe

    nlp_engine.make_failures_raise()
    monkeypatch.setattr(HuggingFaceTokenPipe, "_predict_one", lambda *_: [])
    with pytest.raises(ValueError, match="nothing found"):
        nlp_engine.make_failures_raise()
