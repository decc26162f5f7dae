"""From a name, a path or objects in memory to the reader that can load them."""
