"""Reading files and archives, and keeping parsed data sets in the cache."""
