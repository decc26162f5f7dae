"""Models that outlive their run: choosing, refitting, saving, loading and predicting."""
