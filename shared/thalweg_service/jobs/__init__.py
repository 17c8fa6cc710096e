"""Jobs. The SQL row is the job; a Celery message carries only its id, and may be lost or doubled."""
