"""Turns what an assistant writes into text that eSpeak, Piper's front end, reads well."""
