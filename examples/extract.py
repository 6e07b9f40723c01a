"""Extract orders to a Pydantic schema. The orders are model-written and model-labelled."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

import evoke


class Order(BaseModel):
    item: str
    quantity: int
    shipping: Literal["standard", "express"]


schema = json.dumps(Order.model_json_schema())
task = evoke.Task.from_file(
    Path(__file__).with_name("orders.jsonl"),
    inputs=["message"],
    target="order",
    instruction=f"Extract the order, as JSON that fits this schema:\n{schema}",
    frozen=schema,  # no edit may touch it
    metric=Order,  # a reply must validate, and then scores by its right fields
)
result = evoke.optimize(task, model="openai:gpt-5-mini", max_calls=300)

print(result)
