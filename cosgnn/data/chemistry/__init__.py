"""What RDKit does to molecules, and the processes that it runs in."""
