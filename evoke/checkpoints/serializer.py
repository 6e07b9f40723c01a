"""How checkpoints are encoded."""

from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from evoke.state.errors import StoreError


class Serializer(JsonPlusSerializer):
    """Loads no pickle, and builds no class that the stored data names."""

    def __init__(self, damaged: StoreError) -> None:
        super().__init__(allowed_msgpack_modules=None)
        self._damaged = damaged

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        try:
            return super().loads_typed(data)
        except (ValueError, TypeError, NotImplementedError):
            raise self._damaged from None
