"""Encoders, submissions, results and reports."""
