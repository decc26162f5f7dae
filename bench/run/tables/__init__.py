"""The tidy tables of a run. Test labels are read here, after the searches have chosen."""
