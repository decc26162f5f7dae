"""Trained models that outlive their run: their files, and predictions from them."""
