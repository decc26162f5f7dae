"""The 7 node and 6 graph statistics of CoS-GNN, and random-walk encodings."""
