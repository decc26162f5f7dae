"""What the columns of a user's tables mean: ids, labels, features, groups and splits."""
