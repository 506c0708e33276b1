"""Finds tools by their words and by their meaning."""
