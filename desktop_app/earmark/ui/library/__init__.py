"""The music library window: relevance-feedback search and topics."""
