"""Looks after the installation: migrations, backups, the doctor and the scheduler."""
