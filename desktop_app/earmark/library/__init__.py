"""The music library: indexing, relevance-feedback search, excerpt selection and topic models."""
