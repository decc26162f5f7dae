"""Search spaces and studies: their YAML files, schema and loader."""
