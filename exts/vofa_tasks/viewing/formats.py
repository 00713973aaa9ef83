"""What marks an animation as VOFA's own, and so as one that a later command may replace."""

FRAME_SIZE = (560, 316)
VIDEO_COMMENT = "Drawn by VOFA"
