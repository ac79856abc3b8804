"""Runs instances side by side: the scheduler in the parent, and one worker process for each job slot."""
