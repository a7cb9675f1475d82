"""The authorization server, on django-oauth-toolkit."""
