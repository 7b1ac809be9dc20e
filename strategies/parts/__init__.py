"""What the pruners share."""
