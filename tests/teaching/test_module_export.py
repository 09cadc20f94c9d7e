import runpy
from pathlib import Path

import pytest

from tgmcf.teaching.module_export import export_module

NOTEBOOK_CODE = """
import numpy as np
from numpy.fft import ifft as inverse

SCALE = 3

def transform(values):
    return inverse(values).real * SCALE

selected = transform

class Model:
    def evaluate(self):
        return [selected(np.ones(size)).sum() for size in (3, 5)]

def evaluate_model():
    return Model().evaluate()
"""


@pytest.fixture
def function():
    Path("notebook.py").write_text(NOTEBOOK_CODE)
    namespace = {"__name__": "notebook"}
    exec(compile(NOTEBOOK_CODE, Path("notebook.py").resolve(), "exec"), namespace)
    return namespace["evaluate_model"]


def test_module_contains_every_dependency(function):
    export_module("exported.py", function)
    assert runpy.run_path("exported.py")["evaluate_model"]() == pytest.approx([3, 3])


def test_only_an_unedited_module_is_replaced(function, capsys):
    path = Path("exported.py")
    export_module(path, function)
    function.__globals__["SCALE"] = 4
    export_module(path, function)
    edited = path.read_text().replace("SCALE = 4", "SCALE = 5")
    path.write_text(edited)
    export_module(path, function)
    assert "SCALE = 5" in edited and path.read_text() == edited
    assert "was edited" in capsys.readouterr().out
