"""MuchGCN and the networks that its paper compares it with."""
