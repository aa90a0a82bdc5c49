"""Who is who? The frame history, association and tracks."""
