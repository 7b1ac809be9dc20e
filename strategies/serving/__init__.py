"""From a setting to what is sent: in production, and in a replay alike."""
