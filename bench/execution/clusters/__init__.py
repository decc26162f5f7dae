"""Joining a Ray that already exists, and sending code to its workers."""
