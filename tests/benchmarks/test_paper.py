import json
import re
import threading
import zlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

import pytest
from langchain_core.language_models import FakeListChatModel

import evoke
from benchmarks.paper import datasets, figures, records, summary
from benchmarks.paper.__main__ import main
from benchmarks.paper.cells import Cell, split
from benchmarks.paper.experiments import EXPERIMENTS
from benchmarks.paper.robenc import RobEnc, typos
from benchmarks.paper.sources import LANGUAGES, Files, origin
from tests.server import error

WORDS = ["".join(letters) for letters in product("bcdfg", "ae", "lm", ["p"])]
REVIEW = '"a {} story about several rather {} people living somewhere'


def source_files():
    """Twenty rows a task, in each source's format."""
    numbered = list(enumerate(WORDS))
    induction = {
        "rhymes": [{"input": w, "output": f"s{w}", "other_rhymes": [w, f"s{w}", f"t{w}"]} for w in WORDS],
        "common_concept": [
            {"items": [w, "bees"], "concept": "make a buzz.", "all_common_concepts": ["make a buzz.", "fly."]}
            for w in WORDS
        ],
        "orthography_starts_with": [
            {"input": f"Ann and {w} ran to the sea. [{c}]", "output": o, "sentence": f"Ann and {w} ran to the sea."}
            for w in WORDS[:10]
            for c, o in (("t", "to the"), ("a", "ann and"))
        ],
    }
    files = {}
    for name, rows in induction.items():
        files[f"instruction-induction/annotations/{name}.json"] = {"annotations": [f"Do {name}", "Other"]}
        for side, part in (("induce", rows[:15]), ("execute", rows[15:])):
            files[f"instruction-induction/raw/{side}/{name}.json"] = {"examples": dict(enumerate(part))}
    shapes = {
        "winowhy": "{base} fell. The 'it' refers to {word} because so.",
        "presuppositions_as_nli": "Sentence 1: {base}.\nSentence 2: {word}.",
    }
    for name in datasets.BIGBENCH:
        movies = name == "movie_recommendation"
        examples = [
            {
                "input": shapes.get(name, "{word}").format(base=WORDS[n // 2], word=w),
                "target_scores": {"Up": 0, f"The {w}": 1} if movies else {"Valid": 1 - n % 2, "Invalid": n % 2},
            }
            for n, w in numbered
        ]
        files[f"bigbench/{name}.json"] = {
            "description": f"Do {name}",
            "append_choices_to_input": movies,
            "examples": examples,
        }
    files["glue/QQP/train_2000.json"] = {
        n: {"text_a": f"What is {w}?", "text_b": "Which thing?", "label": str(n % 2)} for n, w in numbered
    }
    files = {name: json.dumps(content) for name, content in files.items()}
    reviews = "".join(f"{REVIEW.format(['wonderful', 'dreadful'][n % 2], w)} \t{1 - n % 2}\n" for n, w in numbered)
    files["glue/SST-2/dev.tsv"] = f"sentence\tlabel\n{reviews}"
    named = [("Ann", "B-PER"), ("Lee", "I-PER"), ("saw", "O"), ("美國", "B-LOC")]
    sentences = "".join(
        f"# sent_id = {n}\n"
        + "".join(f"{at}\t{token}\t{tag}\t-\t-\n" for at, (token, tag) in enumerate([*named * (1 - n % 2), (w, "O")]))
        + "\n"
        for n, w in numbered
    )
    return files | {f"ner/{language}_pud-ud-test.iob2": sentences for language in LANGUAGES}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("data") / "paper", source_files())


def script(call):
    """Each prompt that the author writes is new. The student knows reviews, and only if they are spelt right."""
    mark = zlib.crc32(f"{call.text} {call.body.get('seed')}".encode())
    if len(call.body["messages"]) > 1:
        text = call.body["messages"][-1]["content"]
        return "positive" if "wonderful" in text else "negative" if "dreadful" in text else "none"
    if "Rating: N" in call.text:
        return f"Rating: {mark % 10 + 1}"
    return f"<edits>Reworded.</edits><instruction>Answer with care, by rule {mark}.</instruction>"


@pytest.fixture
def paper(server, data, tmp_path, monkeypatch):
    server.script = script
    monkeypatch.setattr(figures, "draw", lambda *_: None)

    def run(line="", source=("--data", str(data.parent))):
        usual = "--model openai:test --seeds 0 --rows 10 --rounds 2 --candidates 2"
        return main([*usual.split(), "--base-url", server.url, "--output", str(tmp_path), *source, *line.split()])

    return run


def cells_in(output):
    return {(each.task, each.method): each for each in records.current(output)}


def row_of(output, task):
    return next(line for line in (output / "results.md").read_text("utf-8").splitlines() if f"| {task} |" in line)


def evaluate(data, name, rows, replies, store, **options):
    task = Cell(name, "format", 0, datasets.load(name, Files(data)), None).as_task(rows)
    return evoke.evaluate(task, FakeListChatModel(responses=replies), store=store, **options)


@pytest.mark.parametrize(
    ("name", "row", "reply", "score"),
    [
        ("rhymes", 0, "Tbalp.\nIt rhymes.", 1),
        ("rhymes", 0, "balp", 0),
        ("rhymes", 0, "balp sbalp tbalp", 0),
        ("orthography_starts_with", 0, "The, and to. Those two.", 1),
        ("orthography_starts_with", 0, "to", 0),
        ("orthography_starts_with", 1, "Ann", 0),
        ("orthography_starts_with", 1, "Ann and", 1),
        ("common_concept", 0, "<think>Hm.\n</think>They buzz.", 0.4),
        ("common_concept", 0, "Fly", 1),
        ("movie_recommendation", 0, "(B)", 1),
        ("movie_recommendation", 0, "The balp", 1),
        ("movie_recommendation", 0, "A", 0),
        ("logical_fallacy_detection", 0, "valid.", 1),
        ("logical_fallacy_detection", 0, "Invalid", 0),
        ("sst2", 1, "Negative", 1),
        ("qqp", 1, "Yes.", 1),
        ("ner-zh", 0, "- LOC: 美 國\nPER: Ann Lee\nORG: none", 1),
        ("ner-zh", 0, "PER: Ann\nORG: Lee", 1 / 3),
        ("ner-zh", 0, "none", 0),
        ("ner-zh", 1, "None.", 1),
        ("ner-zh", 1, "I like it", 0),
        ("ner-zh", 1, "...", 0),
    ],
)
def test_metrics_on_known_answers(data, store, name, row, reply, score):
    example = datasets.load(name, Files(data)).examples[row]
    assert evaluate(data, name, [example], [reply], store).scores[0].score == pytest.approx(score, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "groups"),
    [(name, 10 if re.match("wino|presup|ortho", name) else 20) for name in datasets.READERS],
)
def test_every_row_is_read_and_related_rows_stay_together(data, name, groups):
    examples = datasets.load(name, Files(data)).examples
    train, test = split(examples, 0)
    assert (len(train), len(test), len({each.group for each in examples})) == (12, 8, groups)
    assert not {each.group for each in train} & {each.group for each in test}
    assert split(examples, 1)[1] != test


def test_the_attack_makes_one_edit_in_four_words_and_robenc_undoes_it(data, store):
    examples = datasets.load("sst2", Files(data)).examples
    encoder = RobEnc(each.inputs["text"] for each in examples)
    for clean, attacked in zip(examples, evaluate(data, "sst2", examples, ["x"], store, typos=True).rows, strict=True):
        pairs = list(zip(clean.inputs["text"].split(), attacked.text.split(), strict=True))
        assert sum(before != after for before, after in pairs) == 4
        assert all(after in typos(before) for before, after in pairs)
        assert encoder.encode(attacked.text) == encoder.encode(clean.inputs["text"])


def test_robenc_maps_a_cluster_to_its_most_frequent_word():
    encoder = RobEnc(["hello hello hallo", "aunt aunt ant abet"])
    assert encoder.encode("Hallo, helo! ant abet 42 zebra jello") == "hello, hello! aunt aunt 42 zebra jello"


def test_intervals_are_wilsons_and_repeated_rows_do_not_narrow_them():
    def run(scores):
        rows = [records.Scored(inputs={}, group=str(n), reply="", score=score) for n, score in enumerate(scores)]
        return records.Record.model_construct(rows=rows)

    assert summary.mean([run([1] * 8 + [0] * 2)]) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert summary.mean([run([1] * 8 + [0] * 2)] * 3) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert summary.mean([run([0] * 10)]) == pytest.approx((0, 0, 0.2775), abs=1e-4)


def test_every_experiment_runs(paper, server, tmp_path, monkeypatch, draw=figures.draw):
    searched = ["common_concept", "sst2-typos", "ner-zh"]
    assert paper("--yes --methods human format robenc") == 0
    monkeypatch.setattr(figures, "draw", draw)
    assert paper(f"--yes --rounds 1 --candidates 1 --max-calls 60 --tasks {' '.join(searched)}") == 0
    cells = cells_in(tmp_path)
    assert set(cells) == {
        (task, method)
        for experiment in EXPERIMENTS.values()
        for task, method in experiment.pairs
        if task in searched or method in ("human", "format", "robenc")
    }
    assert sum(each.calls for each in cells.values()) == len(server.calls)
    for (task, method), cell in cells.items():
        plain = cells[task, "format"].rows
        assert [row.group for row in cell.rows] == [row.group for row in plain]
        assert ([row.inputs for row in cell.rows] == [row.inputs for row in plain]) == (method != "robenc")
    score = {key: summary.mean([cell]).value for key, cell in cells.items()}
    assert score["sst2-typos", "format"] < score["sst2-typos", "robenc"] == score["sst2", "format"] == 1
    assert [row_of(tmp_path, task).count("n=1") for task in searched] == [5, 5, 4]
    assert {path.stem for path in tmp_path.glob("*.png")} == {f"figure-{n}" for n in (4, 5, 7, 9, 10)}


def test_ape_paraphrases_its_best_induced_prompt_and_sees_no_mistakes(paper, server):
    def second_is_best(call):
        if "Someone followed" in call.text:
            return f"<instruction>Induced prompt number {call.number}.</instruction>"
        return "none" if call.text.startswith("Induced prompt number 0") else script(call)

    server.script = second_is_best
    assert paper("--yes --tasks sst2 --methods ape") == 0
    asked = [call.text for call in server.calls if "in other words" in call.text]
    assert len(asked) == 2
    assert all("number 1" in text and "story" not in text for text in asked)


def test_each_rounds_best_is_scored_on_the_held_out_rows(paper, server, tmp_path):
    def one_word_a_round(call):
        first, *rest = (message["content"] for message in call.body["messages"])
        if rest:
            return ["none", "buzz", "a buzz", "make a buzz"][first.count("More.")]
        current = re.search("<current_instruction>(.*)</current_instruction>", first, re.S)[1].strip()
        if "Rating: N" in first:
            return f"Rating: {1 + 3 * current.count('More.')}"
        return f"<edits>Added.</edits><instruction>{current} More.</instruction>"

    server.script = one_word_a_round
    assert paper("--yes --tasks common_concept --methods hard --start human --rounds 3 --candidates 1") == 0
    cell = cells_in(tmp_path)["common_concept", "hard"]
    assert cell.by_round == pytest.approx([0, 0.5, 0.8, 1])
    assert [(rating, round(score, 2)) for rating, score in cell.ratings] == [(4, 0.5), (7, 0.8), (10, 1)]
    assert cell.calls == len(server.calls)


@pytest.mark.parametrize(("method", "stop_at"), [("format", 2), ("paper", 20)])
def test_an_interrupted_command_goes_on_and_pays_for_nothing_twice(paper, server, tmp_path, method, stop_at):
    line = f"--yes --tasks sst2-typos --methods {method} --concurrency 1"
    assert paper(f"{line} --output {tmp_path / 'whole'}") == 0
    needed = len(server.answered)
    server.calls.clear()
    server.script = lambda call: error(429, "Empty", "insufficient_quota") if call.number >= stop_at else script(call)
    assert paper(line) == 3
    assert not cells_in(tmp_path)
    server.script = script
    assert paper(line) == paper(line) == 0
    assert len(server.answered) == needed
    assert (tmp_path / "results.md").read_bytes() == (tmp_path / "whole/results.md").read_bytes()


def test_commands_add_up_and_other_sizes_or_models_are_never_mixed_in(paper, server, tmp_path):
    paper("--yes --tasks rhymes --methods human")
    paper("--yes --tasks rhymes --methods format")
    assert row_of(tmp_path, "rhymes").count("n=1") == 2
    assert row_of(tmp_path, "winowhy").count("not run") == 5
    for change, calls in (("--rows 20", 8), ("--model openai:other", 4), ("--max-reply-tokens 9", 4)):
        server.calls.clear()
        paper(f"--yes --tasks rhymes --methods human {change}")
        assert (len(server.calls), row_of(tmp_path, "rhymes").count("n=1")) == (calls, 1)


def test_report_prints_the_table_and_list_names_the_experiments(paper, server, tmp_path, capsys):
    paper("--yes --tasks rhymes --methods human")
    capsys.readouterr()
    assert main(["--report", "--output", str(tmp_path)]) == 0
    assert capsys.readouterr().out == (tmp_path / "results.md").read_text("utf-8")
    assert "n=1" in row_of(tmp_path, "rhymes")
    assert main(["--list"]) == 0
    assert re.findall(r"^(\w+):", capsys.readouterr().out, re.M) == ["tasks", "robustness", "ner", "analyses"]
    assert len(server.calls) == 4


def test_a_model_that_cannot_induce_fails_its_cell_alone(paper, server, tmp_path):
    server.script = lambda call: "" if "Someone followed" in call.text else script(call)
    assert paper("--yes --tasks rhymes qqp --methods format paper") == 1
    assert "| failed |" in row_of(tmp_path, "rhymes")
    assert cells_in(tmp_path)["qqp", "format"].rows
    assert paper("--yes --tasks rhymes --methods paper --start human") == 0
    assert "failed" not in row_of(tmp_path, "rhymes")


def test_nothing_is_spent_unasked(paper, server, capsys):
    assert paper("--tasks rhymes --methods human format --model openai:gpt-4o") == 0
    assert re.search(r"about 8 calls, [\d,]+ tokens, \$", capsys.readouterr().out)
    assert not server.calls


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--rows 3", "at least 10"),
        ("--tasks rhymes --methods robenc", "see --list"),
        ("--tasks rhymes --max-calls 1", "too small"),
        ("--data absent", "There is no absent"),
    ],
)
def test_bad_options_are_refused_before_any_call(paper, server, capsys, line, said):
    assert paper(f"--yes {line}") == 2
    assert said in capsys.readouterr().err
    assert not server.calls


def test_downloads_once_from_a_mirror(paper, data, tmp_path, capsys):
    host = write(tmp_path / "host", {origin(name): text for name, text in source_files().items()})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=host)) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        source = ("--mirror", f"http://127.0.0.1:{mirror.server_port}")
        try:
            assert paper("--methods format", source) == 0
            assert all((tmp_path / "data" / name).read_bytes() == (data / name).read_bytes() for name in source_files())
            (host / origin("glue/SST-2/dev.tsv")).unlink()
            assert paper("--tasks sst2", source) == 0
            (tmp_path / "data/glue/SST-2/dev.tsv").unlink()
            assert paper("--tasks sst2", source) == 2
        finally:
            mirror.shutdown()
    assert "Cannot download" in capsys.readouterr().err
