"""Turns `OCRModel` resources into autoscaled engine pods."""
