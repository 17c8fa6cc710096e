"""One small reader a format. Each gives the draws as they were written, and leaves the rest to `prepare`."""
