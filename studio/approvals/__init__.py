"""Calls that ask first: the request, a person's answer, and its one use."""
