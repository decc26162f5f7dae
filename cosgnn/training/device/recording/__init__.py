"""Records a step once, and replays it without Python's model code, autograd or allocation."""
