"""Shows episodes without Isaac Sim, a display or a GPU: as animations, as USD, and live in a browser."""
