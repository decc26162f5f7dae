"""What a study may ask for besides test scores: timings, expressiveness and embeddings."""
