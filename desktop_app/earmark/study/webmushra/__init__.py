"""Imports webMUSHRA configurations as studies."""
