"""Aids for the tests of projects that use the app."""
