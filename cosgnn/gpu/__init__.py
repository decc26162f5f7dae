"""How far this machine's GPU has been shown to work. Importing it needs no torch."""

import os

# CUDA reads this when it starts. With its default of 8 queues, streams wait for one another.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
