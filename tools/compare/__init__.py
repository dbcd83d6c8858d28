"""Compares Ingot with transformers on any checkpoint."""
