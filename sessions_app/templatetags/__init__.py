"""Tags and filters for the dashboard's templates."""
