"""The task that `evoke demo` optimizes: routing an online shop's support tickets to one of six queues.

The tickets are model-written and model-labelled. They show how Evoke works, and are no benchmark.
"""

from pathlib import Path

DATA = Path(__file__).with_name("tickets.csv")
INSTRUCTION = "Which queue should this support ticket go to: account, billing, bug, delivery, returns or sales?"
MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
