"""Test doubles and generated documents."""
