"""The methods section's account of the subjects and the procedure, from the session logs."""
