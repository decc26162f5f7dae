"""Networks whose messages depend on the edges that they pass along."""
