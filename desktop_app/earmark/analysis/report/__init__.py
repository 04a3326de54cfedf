"""The document model, the documents that each command shows, and their output as files."""
