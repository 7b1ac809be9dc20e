"""Metrics, answerers and judges."""
