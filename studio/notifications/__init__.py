"""Notices: what people and destinations are told, and how each reaches them."""
