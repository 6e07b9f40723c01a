"""Route support tickets to one of six queues. The metric follows from the data."""

import evoke
from evoke import demo

task = evoke.Task.from_file(demo.DATA, instruction="Which queue should this support ticket go to?")
result = evoke.optimize(task, model="openai:gpt-5-mini", max_calls=400)

print(result.explanation)
print(result.to_messages("I was charged twice."))
