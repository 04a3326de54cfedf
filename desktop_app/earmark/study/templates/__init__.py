"""Study templates, and the audio that they generate."""
