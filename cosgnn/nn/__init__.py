"""Layers and whole models."""
