"""Improve free text that has no right answer. A judge scores it by a rubric."""

import csv

import evoke
from evoke import demo

with demo.DATA.open(encoding="utf-8") as file:
    tickets = [{"text": row["text"]} for row in csv.DictReader(file)]

task = evoke.Task.from_rows(
    tickets,
    instruction="Write a first reply to the customer.",
    rubric="Under 60 words. Names the customer's problem, gives one next step, and promises no refund or date.",
)
result = evoke.optimize(task, model="openai:gpt-5-mini", judge_model="openai:gpt-5", max_calls=500)

print(result)
print(f"The judge made {result.usage_by_role['judge'].calls} of the {result.usage.calls} calls.")
