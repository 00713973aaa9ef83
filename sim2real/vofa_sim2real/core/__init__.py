"""What training and the bridge share. Nothing here imports a simulator or an SDK."""
