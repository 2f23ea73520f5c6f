"""Decoding images, and drawing the overlay."""
