"""One file a node, and what they share. A node is `async def node(search, session)`, and updates the search."""
