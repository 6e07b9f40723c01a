"""The graph that `langgraph dev` serves. The server brings the checkpointer, and each input names its data."""

import evoke

graph = evoke.build_graph().compile()
