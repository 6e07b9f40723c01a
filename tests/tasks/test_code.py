import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import evoke
from evoke.state.errors import InputError
from evoke.tasks.code import reference, resolve

SOURCE = """
from functools import partial
from typing import TypedDict
from langchain_core.runnables import RunnableLambda
from langgraph.graph import StateGraph
from pydantic import BaseModel

WORDS = {"a", "b", "c", "first"}
def helper(text): return text in WORDS
def function(reply, row=None): return helper(reply)
short = lambda reply, row: helper(reply)
bound = partial(function, row=1)
class Scorer:
    def __call__(self, reply, row): return helper(reply)
scorer = Scorer()
class Inner(BaseModel):
    first: int
class Schema(BaseModel):
    inner: list[Inner]
chain = RunnableLambda(function) | str
class State(TypedDict):
    prompts: dict
app = StateGraph(State).add_node("step", function).set_entry_point("step").compile()
"""
NAMES = ["function", "short", "bound", "scorer", "Schema", "chain", "app"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "users_code.py").write_text(SOURCE)
    (tmp_path / "users_edit.py").write_text(SOURCE.replace("first", "second"))
    yield tmp_path
    for module in ("users_code", "users_edit"):
        sys.modules.pop(module, None)


@pytest.mark.parametrize("name", NAMES)
def test_code_is_found_by_name_and_an_edit_shows(folder, name):
    obj, code = resolve(f"users_code:{name}")
    assert code.importable
    assert reference(obj) == code
    assert resolve(f"users_edit:{name}")[1].fingerprint != code.fingerprint


def test_another_process_gives_the_same_fingerprints(folder):
    script = f"from evoke.tasks.code import resolve\nfor n in {NAMES}: print(resolve('users_code:' + n)[1].fingerprint)"
    script += "\ndef local(): ...\nprint(resolve(local)[1].importable)"
    env = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": str(Path(evoke.__file__).parent.parent)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True).split()
    assert printed == [resolve(f"users_code:{name}")[1].fingerprint for name in NAMES] + ["False"]


def test_settings_count_but_counters_do_not():
    def make(limit):
        seen, calls = [], 0

        def score(reply, row):
            nonlocal calls
            calls += 1
            seen.append(reply)
            return len(reply) < limit

        return score

    used = make(3)
    used("a", None)
    assert reference(used) == reference(make(3)) != reference(make(4))
    assert not reference(used).importable
    assert reference(partial(used, row=[1])) != reference(partial(used, row=[2]))


def test_lambdas_on_one_line_differ():
    one, two = (lambda reply, row: 1), (lambda reply, row: reply == "a")
    same = [lambda reply, row: 1]
    assert reference(same[0]).fingerprint == reference(one).fingerprint != reference(two).fingerprint


@pytest.mark.parametrize(
    ("name", "cause"),
    [("users_code", "module:attribute"), ("users_code:absent", "absent"), ("not_here:f", "No module named")],
)
def test_a_bad_name_is_explained(folder, name, cause):
    with pytest.raises(InputError, match=cause):
        resolve(name)
