"""Measures a fleet's speed and accuracy on its owner's documents, for the router to use."""
