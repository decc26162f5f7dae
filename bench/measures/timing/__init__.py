"""`cosgnn timing`: what each method costs, measured alone on the device."""
