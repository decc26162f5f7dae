"""Networks that learn from normal graphs alone, and give each graph an anomaly score."""
