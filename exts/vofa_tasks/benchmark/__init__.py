"""What ``vofa bench`` measures."""
