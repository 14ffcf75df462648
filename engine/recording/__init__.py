"""What workers measure of their agents, and the tables that the driver makes of it."""
