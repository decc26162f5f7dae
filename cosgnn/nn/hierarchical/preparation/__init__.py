"""What ECC and PATCHY-SAN compute from the graphs before training."""
