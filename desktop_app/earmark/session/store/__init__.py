"""The sessions directory: listing, loading, comparing and deleting sessions."""
