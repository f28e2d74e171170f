"""What every stage shares: types, input checks and the thread pool."""
