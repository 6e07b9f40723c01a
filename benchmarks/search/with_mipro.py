"""Runs DSPy's MIPROv2 on the simulator. It needs the `dspy` dependency group.

MIPROv2 never shows its proposer a wrong response, which is all that the simulated author learns from.
So here it gains by demonstrations alone, and its figures say nothing of its instructions' worth.
"""

import re
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import dspy

from benchmarks.search.problem import Found, Messages, Problem, system
from benchmarks.search.with_gepa import InProcess

DEMONSTRATIONS = 16
"""As many as Evoke may use."""


def messages_of(signature: type[dspy.Signature], demos: list[dspy.Example]) -> Messages:
    turns = [turn for demo in demos for turn in (("user", demo["text"]), ("assistant", demo["label"]))]
    return system(signature.instructions) + [{"role": role, "content": content} for role, content in turns]


class PlainAdapter(dspy.Adapter):
    """Speaks to the simulator without DSPy's field markers, which it does not know."""

    def __init__(self, student: InProcess, author: InProcess) -> None:
        super().__init__()
        self.student, self.author = student, author
        self.answers: dict[str, str] = {}  # DSPy does not pay twice for a request

    def __call__(self, lm, lm_kwargs, signature, demos, inputs):
        if lm.model == "student":
            request = [*messages_of(signature, demos), {"role": "user", "content": inputs["text"]}]
            if (key := repr(request)) not in self.answers:
                self.answers[key] = self.student(request)
            return [{"label": self.answers[key]}]
        current = f"<current_instruction>{inputs.get('basic_instruction', ' ')}</current_instruction>"
        others = (str(value) for name, value in inputs.items() if name != "basic_instruction")
        reply = self.author("\n".join([signature.instructions, current, *others]))
        return [dict.fromkeys(signature.output_fields, re.split("</?instruction>", reply)[1].strip())]


def run_mipro(problem: Problem, budget: int, student: InProcess, author: InProcess) -> Found:
    """MIPROv2 has no cap on calls, so its trials and validation rows are sized to about fill the budget."""
    rows = [dspy.Example(**example).with_inputs("text") for example in problem.train]
    validation_rows = min(100, budget // 10)
    trials = budget // validation_rows - 1
    optimizer = dspy.MIPROv2(
        lambda example, prediction, trace=None: prediction.label == example.label,
        prompt_model=dspy.BaseLM("author"),
        task_model=dspy.BaseLM("student"),
        auto=None,
        num_candidates=trials * 2 // 3,  # the proportion that DSPy advises
        max_labeled_demos=DEMONSTRATIONS,
        num_threads=1,
        seed=problem.seed,
    )
    with dspy.context(adapter=PlainAdapter(student, author)), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        best = optimizer.compile(
            dspy.Predict(dspy.Signature("text -> label", problem.instruction)),
            trainset=rows[validation_rows:],
            valset=rows[:validation_rows],
            num_trials=trials,
            minibatch=False,
            program_aware_proposer=False,
        )
    return Found(messages_of(best.signature, best.demos), student.calls + author.calls, student.tokens + author.tokens)
