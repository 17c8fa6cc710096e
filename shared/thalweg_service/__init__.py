"""What both services need: jobs, stored files, settings, the token, errors and limits."""
