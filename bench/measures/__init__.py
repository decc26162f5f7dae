"""What is measured besides test scores: timings, expressiveness, embeddings and the machine."""
